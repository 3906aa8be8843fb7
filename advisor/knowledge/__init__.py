"""What names mean and what hardware can do, read from YAML."""

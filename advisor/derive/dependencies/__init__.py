"""What waited for what."""

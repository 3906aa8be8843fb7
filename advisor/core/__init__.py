"""Arrays, intervals, units, text, YAML and errors: what knows nothing of traces."""

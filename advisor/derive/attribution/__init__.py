"""Which code, range or event a stretch of time belongs to."""

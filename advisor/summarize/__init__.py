"""Where the time went, whatever the rules find."""

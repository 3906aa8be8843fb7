"""The ranks of a run, and the workers that read them."""

"""Which stretch of a trace to judge, and where its steps begin."""

"""The hand-off to Nsight Compute, and its answer."""

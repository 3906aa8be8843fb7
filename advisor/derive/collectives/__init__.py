"""Which ranks and GPUs met, and who came last."""

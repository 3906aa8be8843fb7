recipe: stack-arrays
before: |
  batch = torch.tensor(arrays, device=device)
after: |
  batch = torch.tensor(np.stack(arrays), device=device)
note: If the items are lists of numbers, keep them as NumPy arrays from the start.
links: https://numpy.org/doc/stable/reference/generated/numpy.stack.html
tests:
  program: |
    import numpy as np
    device, arrays, stacked = "cpu", list(torch.rand(4, 8).numpy()), calls_of(np, "stack")
    CODE
    result, in_effect = batch, stacked

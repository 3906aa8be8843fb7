recipe: reduce-on-gpu
before: |
  for logits, labels in results:
      predicted = logits.cpu().argmax(1)
      correct += (predicted == labels).sum()
after: |
  for logits, labels in results:
      predicted = logits.argmax(1)
      correct += (predicted == labels.to(logits.device)).sum()
note: Whatever meets the result must be on the GPU too. Read the totals once, after the loop.
links: https://docs.pytorch.org/tutorials/recipes/recipes/tuning_guide.html#avoid-unnecessary-cpu-gpu-synchronization
tests:
  program: |
    correct, results = 0, [(torch.rand(64, 3), torch.randint(3, (64,)))]
    downloads = calls_of(Tensor, "cpu")
    CODE
    result, in_effect = correct, not downloads

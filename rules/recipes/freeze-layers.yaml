recipe: freeze-layers
before: |
  optimizer = torch.optim.AdamW(head.parameters())
after: |
  model.requires_grad_(False)
  head.requires_grad_(True)
  optimizer = torch.optim.AdamW(head.parameters())
note: Here `head` is the part of the model that the optimizer trains. model.eval() freezes nothing.
links: https://docs.pytorch.org/docs/stable/notes/autograd.html#setting-requires-grad
tests:
  program: |
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    head = model[1]
    CODE
    model(torch.rand(8, 4)).sum().backward()
    optimizer.step()
    result, in_effect = weights(model), model[0].weight.grad is None

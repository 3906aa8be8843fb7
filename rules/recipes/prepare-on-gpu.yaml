recipe: prepare-on-gpu
before: |
  for images in batches:  # NumPy arrays of uint8
      pixels = (images / 255 - MEAN) / STD
      step(torch.from_numpy(pixels).float().to(device))
after: |
  mean = torch.tensor(MEAN, device=device).float()
  std = torch.tensor(STD, device=device).float()
  for images in batches:
      pixels = torch.from_numpy(images).to(device)
      step((pixels / 255 - mean) / std)
note: For noise, call torch.randn_like(pixels) after the upload, or pass device= to torch.randn.
links: https://docs.pytorch.org/tutorials/recipes/recipes/tuning_guide.html#create-tensors-directly-on-the-target-device
tests:
  program: |
    device, result, MEAN, STD = "cpu", [], [0.5, 0.4, 0.3], [0.2, 0.3, 0.1]
    batches, step = [torch.randint(256, (2, 4, 4, 3), dtype=torch.uint8).numpy()], result.append
    CODE
    in_effect = pixels.itemsize == 1

id: no-sync-in-attention
title: The host waits for the GPU inside an attention module
why: A wait there happens once in each layer, and keeps the model out of CUDA graphs.
severity: error
match: SELECT id, 'wait' AS role FROM calls WHERE blocks AND module ILIKE '%attention%'
message: A call blocks {{ wait.how_often }}, in `{{ wait.module }}`.
fix: Compute lengths and masks once, before the layers, and pass them in.
tests:
  - name: a length is read back in each layer
    timeline:
      - {repeat: 4, range: step, do: [{repeat: 3, module: Attention, do: [{kernel: 1ms}, {download: 2us, bytes: 4, blocking: true}]}]}
    expect: [{says: 3 times a step}]
  - name: a wait in another module
    timeline:
      - {repeat: 4, range: step, do: [{module: Attention, kernel: 1ms}, {module: Loss, sync: device}]}
  - name: without modules it cannot tell
    timeline:
      - {repeat: 4, range: step, do: [{kernel: 1ms}, {sync: device}]}
    not_checked: true

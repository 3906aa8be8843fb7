view: training_kernels
about: The kernels of a program whose backward pass runs on a thread of its own, as PyTorch's does.
sql: |
  WITH launched AS (SELECT k.id, config, k.duration_ns, task, k.blocks, thread FROM kernels k JOIN calls ON calls.id = k.call),
  autograd AS (
    SELECT DISTINCT thread FROM launched JOIN (SELECT config FROM kernel_totals WHERE regexp_matches(full_name, $backward_kernels)) USING (config)
    WHERE thread != (SELECT arg_min(thread, id) FROM launched WHERE contains(task, 'update') OR id = (SELECT min(id) FROM launched))
  ), marked AS (
    SELECT id, config, duration_ns, task, blocks, autograd.thread IS NOT NULL AS is_backward,
           is_backward IS DISTINCT FROM lag(is_backward) OVER (ORDER BY id) AS turns, lag(config) OVER (ORDER BY id) AS previous_config
    FROM launched LEFT JOIN autograd USING (thread) WHERE EXISTS (FROM autograd)
  )
  SELECT id, config, duration_ns, task, blocks, is_backward, previous_config, count(*) FILTER (turns) OVER (ORDER BY id) AS turn FROM marked
columns:
  id: The kernel, with its `config`, `duration_ns`, `task` and `blocks`.
  is_backward: The autograd thread launched it.
  previous_config: That of the kernel before it.
  turn: Equal for the kernels of one backward pass, and for those between two.

view: training_kernels
about: The kernels of a PyTorch training program, with the pass that each belongs to.
sql: |
  WITH launched AS (
    SELECT k.id, config, k.duration_ns, task, k.blocks, thread, in_graph, k.call, is_gradient FROM kernels k JOIN calls ON calls.id = k.call
    JOIN (SELECT config, regexp_matches(full_name, $backward_kernels) AS is_gradient FROM kernel_totals) USING (config)
  ), autograd AS (
    SELECT DISTINCT thread FROM launched
    WHERE is_gradient AND thread != (SELECT arg_min(thread, id) FROM launched WHERE contains(task, 'update') OR id = (SELECT min(id) FROM launched))
  ), graphs AS (
    SELECT call, min(id) AS first_gradient, max(id) AS last_gradient FROM launched WHERE in_graph AND is_gradient GROUP BY call
  ), marked AS (
    -- The backward pass has a thread of its own. In a graph, it reaches from the first gradient to the last.
    SELECT id, config, duration_ns, task, blocks, lag(config) OVER (ORDER BY id) AS previous_config,
           coalesce(autograd.thread IS NOT NULL OR id BETWEEN first_gradient AND last_gradient, false) AS is_backward
    FROM launched LEFT JOIN autograd USING (thread) LEFT JOIN graphs USING (call) WHERE EXISTS (FROM launched WHERE is_gradient)
  ), turning AS (SELECT marked.*, is_backward IS DISTINCT FROM lag(is_backward) OVER (ORDER BY id) AS turns FROM marked)
  SELECT id, config, duration_ns, task, blocks, is_backward, previous_config, count(CASE WHEN turns THEN 1 END) OVER (ORDER BY id) AS turn FROM turning
columns:
  id: The kernel, with its `config`, `duration_ns`, `task` and `blocks`.
  is_backward: It is part of the backward pass.
  previous_config: That of the kernel before it.
  turn: Equal for the kernels of one backward pass, and for those between two.

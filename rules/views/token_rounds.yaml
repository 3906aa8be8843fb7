view: token_rounds
about: The kernels of a generation loop, by the token that they compute.
thresholds:
  min_kernels: {default: 20, about: A pass through a model launches more.}
sql: |
  WITH numbered AS (
    SELECT id, family, task, blocks, duration_ns, count(CASE WHEN task = 'choose_token' THEN 1 END) OVER (ORDER BY id DESC) AS tokens_left FROM kernels
  ), placed AS (
    SELECT id, family, task, blocks, duration_ns, tokens_left, row_number() OVER (PARTITION BY tokens_left ORDER BY id DESC) AS place
    FROM numbered QUALIFY count(*) OVER (PARTITION BY tokens_left) >= $min_kernels AND bool_or(family = 'gemm') OVER (PARTITION BY tokens_left)
  )
  SELECT id, family, task, duration_ns, tokens_left, blocks / lag(blocks) OVER (PARTITION BY place ORDER BY id) AS growth FROM placed
columns:
  id: The kernel, with its `family`, `task` and `duration_ns`.
  tokens_left: Equal for the kernels of one token.
  growth: Its grid, over that of the kernel at the same place for the token before.

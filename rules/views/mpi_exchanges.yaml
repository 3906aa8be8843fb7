view: mpi_exchanges
about: The places where the host drains the GPU, and then does little else than wait for the network.
sql: |
  WITH mpi AS (SELECT id, e.end_ns, wait_ns, transfer_ns, phase FROM exposed_comms e JOIN calls USING (id)),
  drained AS (SELECT phase, min(end_ns) AS drained_ns FROM calls WHERE blocks AND phase IN (SELECT phase FROM mpi) GROUP BY phase)
  SELECT phase, max(id) AS last_call FROM mpi JOIN drained USING (phase) WHERE end_ns > drained_ns
  GROUP BY phase HAVING 3 * sum(transfer_ns) > max(end_ns) - min(drained_ns) - coalesce(sum(wait_ns), 0)
columns:
  phase: As in `calls`.
  last_call: Its last MPI call.

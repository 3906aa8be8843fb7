view: next_operations
about: Each operation with those that were issued just before and after it.
sql: SELECT id, id - 1 AS previous, id + 1 AS next FROM operations
columns:
  id: The operation.
  previous: The one before it.
  next: The one after it.

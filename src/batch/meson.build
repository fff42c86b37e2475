sources += files(
  'caller-state.c',
  'console.c',
  'id-sets.c',
  'output.c',
  'search.c',
  'spool.c',
)

sources += files(
  'clues.c',
  'traced-calls.c',
  'tracer.c',
)

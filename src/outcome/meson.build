sources += files(
  'attempt.c',
  'fallback.c',
  'outcome.c',
  'traffic.c',
)

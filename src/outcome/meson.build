sources += files(
  'attempt.c',
  'fallback.c',
  'notice.c',
  'outcome.c',
)

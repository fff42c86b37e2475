sources += files(
  'batch.c',
  'job-answer.c',
  'output.c',
  'search.c',
)

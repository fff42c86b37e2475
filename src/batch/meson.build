sources += files(
  'batch.c',
  'id-sets.c',
  'job-answer.c',
  'output.c',
  'search.c',
)

sources += files(
  'edits.c',
  'survey.c',
)

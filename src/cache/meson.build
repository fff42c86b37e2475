sources += files(
  'store.c',
  'upkeep.c',
)

scdoc = find_program('scdoc', native: true, required: get_option('man-pages'))
if not scdoc.found()
  subdir_done()
endif

pages = [
  'belljar-changes.7.scd',
  'belljar-ci.7.scd',
  'belljar-control.7.scd',
  'belljar-doors.7.scd',
  'belljar-filter.7.scd',
  'belljar-loop.7.scd',
  'belljar-recipes.7.scd',
  'belljar-record.5.scd',
  'belljar-secrets.7.scd',
  'belljar-selftest.1.scd',
  'belljar-stage.1.scd',
  'belljar-toolchains.7.scd',
  'belljar-why.1.scd',
  'belljar.1.scd',
  'belljar.7.scd',
  'belljar.ini.5.scd',
  'pytest-belljar.7.scd',
]

foreach source : pages
  page = fs.stem(source)
  custom_target(page,
    input: source,
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach

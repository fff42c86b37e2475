sources += files(
  'build-systems.c',
  'cargo-test.c',
  'framework-table.c',
  'go-test.c',
  'kit.c',
  'package-script.c',
  'result-reader.c',
  'scripting.c',
  'test-call.c',
  'test-command.c',
  'test-results.c',
  'words.c',
)

# The binary carries these, so that it needs no file beside it.
rows = ''
foreach name : [
  'belljar_report.py',
  'call',
  'go-program',
  'jest.cjs',
  'mocha.cjs',
  'node.cjs',
  'report.cjs',
  'vitest.mjs',
]
  text = fs.read('kit' / name).replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  rows += '\t{ "' + name + '", "' + text.replace('\n', '\\n') + '" },\n'
endforeach
sources += configure_file(input: 'kit-files.c.in', output: 'kit-files.c', configuration: {'ROWS': rows})

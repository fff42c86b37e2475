unit_tests = [
  'unit/base/test-files.c',
  'unit/base/test-loop.c',
  'unit/base/test-text.c',
  'unit/batch/test-search.c',
  'unit/config/test-config.c',
  'unit/config/test-host.c',
  'unit/config/test-settings.c',
  'unit/frameworks/test-commands.c',
  'unit/frameworks/test-reader.c',
  'unit/plan/test-door.c',
  'unit/plan/test-secrets.c',
  'unit/proxy/test-http.c',
  'unit/report/test-record.c',
  'unit/report/test-remedy.c',
  'unit/watch/test-attempts.c',
  'unit/watch/test-dns.c',
  'unit/watch/test-packet.c',
]
fuzz_targets = [
  'fuzz/config/fuzz-config-values.c',
  'fuzz/config/fuzz-config.c',
  'fuzz/config/fuzz-settings.c',
  'fuzz/frameworks/fuzz-results.c',
  'fuzz/frameworks/fuzz-script.c',
  'fuzz/jar/fuzz-call-arguments.c',
  'fuzz/jar/fuzz-search-list.c',
  'fuzz/outcome/fuzz-attempts.c',
  'fuzz/plan/fuzz-gitignore.c',
  'fuzz/plan/fuzz-host.c',
  'fuzz/plan/fuzz-secrets.c',
  'fuzz/proxy/fuzz-http.c',
  'fuzz/report/fuzz-record.c',
  'fuzz/trace/fuzz-clues.c',
  'fuzz/watch/fuzz-control.c',
  'fuzz/watch/fuzz-dns.c',
  'fuzz/watch/fuzz-packet.c',
  'fuzz/watch/fuzz-proc-net.c',
]

cmocka = dependency('cmocka', required: get_option('tests'))
foreach source : cmocka.found() ? unit_tests : []
  name = fs.stem(source)
  test(name, executable(name, source, include_directories: 'unit', dependencies: [belljar_dep, cmocka]),
    suite: 'unit',
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 120,
  )
endforeach

# CC=clang meson setup build-fuzz -Dfuzz=true -Db_sanitize=address,undefined -Db_lundef=false
foreach source : get_option('fuzz') ? fuzz_targets : []
  name = fs.stem(source)
  fuzzer = executable(name, source,
    dependencies: belljar_dep,
    c_args: '-Wno-missing-prototypes',
    link_args: '-fsanitize=fuzzer',
  )
  test(name, fuzzer, args: ['-seed=1', '-max_total_time=3'], suite: 'fuzz', timeout: 120)
endforeach

pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))
if pytest.found()
  test('integration', pytest,
    args: [meson.current_source_dir() / 'integration'],
    env: {'BELLJAR_BINARY': belljar.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: belljar,
    suite: 'integration',
    timeout: 0,
  )
endif

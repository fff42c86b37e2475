# Only the library itself, to be linked statically.
project('jansson', 'c',
  version: '2.14',
  license: 'MIT',
  default_options: ['warning_level=0', 'werror=false'],
)

configure_file(input: 'src/jansson_config.h.in', output: 'jansson_config.h', configuration: {
  'json_inline': 'inline',
  'json_have_long_long': 1,
  'json_have_localeconv': 1,
  'json_have_atomic_builtins': 1,
  'json_have_sync_builtins': 1,
})

# With these, its hash tables take their seed from /dev/urandom.
features = {'USE_URANDOM': 1}
foreach name : [
  'ATOMIC_BUILTINS', 'CLOSE', 'ENDIAN_H', 'FCNTL_H', 'OPEN', 'READ', 'STDINT_H', 'SYS_STAT_H',
  'SYS_TYPES_H', 'UNISTD_H',
]
  features += {'HAVE_' + name: 1}
endforeach
configure_file(output: 'jansson_private_config.h', configuration: features)

headers = include_directories('.', 'src', is_system: true)
library = static_library('jansson',
  'src/dump.c', 'src/error.c', 'src/hashtable.c', 'src/hashtable_seed.c', 'src/load.c',
  'src/memory.c', 'src/pack_unpack.c', 'src/strbuffer.c', 'src/strconv.c', 'src/utf.c',
  'src/value.c', 'src/version.c',
  include_directories: headers,
  c_args: '-DHAVE_CONFIG_H',
)
jansson_dep = declare_dependency(link_with: library, include_directories: headers)

project('belljar', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DBELLJAR_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wformat=2', '-Wimplicit-fallthrough', '-Wmissing-prototypes', '-Wpointer-arith', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
    '-Wno-missing-field-initializers',
    '-fstack-protector-strong', '-fstack-clash-protection', '-fcf-protection',
  ),
  language: 'c',
)
# An older clang takes no cleanup attribute for a use of its variable.
cleanup_only = 'static void end(int *p) { (void)p; } void f(void) { __attribute__((cleanup(end))) int a; }'
if not cc.compiles(cleanup_only, args: '-Werror=unused-variable')
  add_project_arguments('-Wno-unused-variable', language: 'c')
endif
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now', '-Wl,-z,noexecstack'),
  language: 'c',
)

static = get_option('static')
if static
  add_project_arguments('-DBELLJAR_STATIC', language: 'c')
  add_project_link_arguments('-static-pie', language: 'c')
endif

libmnl = dependency('libmnl', static: static)
# Every run pays for loading a shared library, and for copying its mappings at each fork. So these
# two ask for the archive; where the system has none, meson takes the library.
libcap = dependency('libcap', static: true)
jansson = dependency('jansson', version: '>= 2.11', static: true)
# Before glibc 2.34, threads and dlopen() are libraries of their own.
threads = [dependency('threads')]
if not static and not cc.has_function('dlopen')
  threads += cc.find_library('dl')
endif

subdir('src')
if not get_option('pytest-plugin').disabled()
  subdir('src/pytest')
endif
subdir('man')
if not get_option('tests').disabled()
  subdir('tests')
endif

sources = []
subdir('base')
subdir('config')
subdir('plan')
subdir('outcome')
subdir('watch')
subdir('proxy')
subdir('jar')
subdir('report')
subdir('batch')
subdir('cmd')

libbelljar = static_library('belljar', sources, dependencies: [libcap, libmnl, threads])
belljar_dep = declare_dependency(
  link_with: libbelljar,
  include_directories: '.',
  dependencies: [libcap, libmnl, threads],
)

belljar = executable('belljar', 'cmd/main.c', dependencies: belljar_dep, install: true)

subdir('completion')
subdir('apparmor')

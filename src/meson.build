sources = []
subdir('base')
subdir('config')
subdir('plan')
subdir('outcome')
subdir('cache')
subdir('watch')
subdir('proxy')
subdir('jar')
subdir('report')
subdir('batch')
subdir('frameworks')
subdir('trace')
subdir('edits')
subdir('cmd')

libraries = [libcap, libmnl, jansson, threads]
libbelljar = static_library('belljar', sources, dependencies: libraries)
belljar_dep = declare_dependency(link_with: libbelljar, include_directories: '.', dependencies: libraries)

belljar = executable('belljar', 'cmd/main.c', dependencies: belljar_dep, install: true)

install_data('completion/belljar.bash', 'completion/belljar.zsh',
  rename: ['bash-completion/completions/belljar', 'zsh/site-functions/_belljar'],
  install_dir: get_option('datadir'),
)
subdir('apparmor')

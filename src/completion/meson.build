tables = files('../config/settings-table.c', '../cmd/options.c', '../cmd/subcommand.c')
python = find_program('python3', native: true)

foreach shell, place : {
  'bash': ['belljar', 'bash-completion/completions'],
  'zsh': ['_belljar', 'zsh/site-functions'],
}
  custom_target(shell + '-completion',
    input: ['generate.py', shell + '.in', tables],
    output: place[0],
    command: [python, '-B', '@INPUT@'],
    depend_files: 'tables.py',
    capture: true,
    install: true,
    install_dir: get_option('datadir') / place[1],
  )
endforeach

# The command table, in the order of `instprof --help`. NAME.c defines NAME_command.
instprof_commands = []
foreach name : ['record', 'run', 'report', 'tree', 'replay', 'slowest', 'annotate', 'diff', 'locks',
                'heap', 'growth', 'top', 'export', 'info', 'check', 'pause', 'resume', 'pack',
                'clean']
  if fs.exists(name + '.c') and run_command('sh', '-c', '''
      cd "$MESON_SOURCE_ROOT/postproc/cmd"
      ! grep -q command_load $1.c || grep -rq --include=*.c '^bool profile_load' .. || exit 1
      ! grep -q suggest_filter_write $1.c || grep -rq --include=*.c '^size_t suggest_filter_write' ..
      ''', 'sh', name, check: false).returncode() == 0
    instprof_commands += name
  endif
endforeach

instprof_sources = files('main.c', 'command.c', 'options.c', 'help.c', 'completion.c', 'manual.c')
if fs.exists('analyse.c') and 'report' in instprof_commands
  instprof_sources += files('analyse.c')
endif
command_rows = ''
foreach name : instprof_commands
  instprof_sources += files(name + '.c')
  command_rows += ' X(@0@)'.format(name)
endforeach
instprof_sources += configure_file(output: 'command_list.h',
  configuration: {'FOR_EACH_COMMAND(X)': command_rows})

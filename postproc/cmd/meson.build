# The command table, in the order of `instprof --help`. NAME.c defines NAME_command.
instprof_commands = []
foreach name : ['record', 'run', 'report', 'tree', 'replay', 'slowest', 'annotate', 'diff', 'locks',
                'heap', 'growth', 'top', 'export', 'info', 'check', 'pause', 'resume', 'pack',
                'clean']
  if fs.exists(name + '.c')
    instprof_commands += name
  endif
endforeach

instprof_sources = files('main.c', 'command.c', 'options.c', 'help.c', 'completion.c', 'manual.c',
  'load.c')
if fs.exists('analyse.c')
  instprof_sources += files('analyse.c')
endif
command_rows = ''
foreach name : instprof_commands
  instprof_sources += files(name + '.c')
  command_rows += ' X(@0@)'.format(name)
endforeach
instprof_sources += configure_file(output: 'command_list.h',
  configuration: {'FOR_EACH_COMMAND(X)': command_rows})

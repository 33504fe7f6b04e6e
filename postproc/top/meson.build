postproc_sources += files('board.c', 'program.c', 'screen.c', 'top.c')
postproc_deps += dependency('ncursesw')

postproc_sources += files('error.c', 'memory.c')

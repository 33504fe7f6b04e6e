postproc_sources += files('filter.c', 'suggest.c')

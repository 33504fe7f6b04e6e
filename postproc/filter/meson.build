postproc_sources += files('filter.c', 'suggest.c') + get_variable('filter_sources', [])

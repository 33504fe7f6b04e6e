postproc_sources += files('filter.c') + get_variable('filter_sources', [])

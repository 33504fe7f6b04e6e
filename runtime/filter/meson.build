filter_sources = files('glob.c', 'rules.c')
filter_runtime_sources = []

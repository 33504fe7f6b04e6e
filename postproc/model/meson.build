postproc_sources += files('histogram.c')

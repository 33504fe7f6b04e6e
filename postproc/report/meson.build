postproc_sources += files('functions.c', 'profile_json.c', '../cmd/load.c')

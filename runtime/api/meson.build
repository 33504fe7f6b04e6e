runtime_api_sources = files('annotations.c')

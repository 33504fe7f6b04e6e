filter_sources = files('elf_file.c', 'glob.c', 'mangling.c', 'rules.c')
filter_runtime_sources = files('judge.c')

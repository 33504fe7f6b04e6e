postproc_sources += files('binary.c', 'demangle.c', 'module_files.c', 'names_file.c',
  'probe_calls.c', 'probe_survey.c', 'source_lines.c', 'symbolizer.c', 'tables.c')

# libbfd has no pkg-config file. Its archive needs whichever of these its version was built with.
static_bfd = get_option('static_bfd')
postproc_deps += cc.find_library('bfd', static: static_bfd, has_headers: 'libiberty/demangle.h')
if static_bfd
  postproc_deps += [
    cc.find_library('sframe', static: true, required: false),
    cc.find_library('iberty', static: true),
    cc.find_library('z'),
    cc.find_library('dl', required: false),
    dependency('libzstd'),
  ]
endif

postproc_sources += files('binary.c', 'demangle.c', 'module_files.c', 'names_file.c',
  'probe_calls.c', 'probe_survey.c', 'source_lines.c', 'symbolizer.c', 'tables.c')

# libbfd has no pkg-config file. Some distributions ship only its archive, which needs whichever
# of these libraries its version was built with.
bfd_dep = cc.find_library('bfd', static: get_option('static_bfd'))
postproc_deps += bfd_dep
if get_option('static_bfd') or not cc.has_function('bfd_openr', dependencies: bfd_dep)
  postproc_deps += [
    cc.find_library('sframe', static: true, required: false),
    cc.find_library('iberty', static: true),
    dependency('zlib'),
    dependency('libzstd'),
    cc.find_library('dl', required: false),
    declare_dependency(link_args: '-Wl,--wrap=objalloc_free'), # See source_lines.c.
  ]
endif

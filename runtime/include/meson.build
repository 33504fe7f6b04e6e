# The wrappers put a folder that holds this header alone on the include path: the system's whole
# include folder would upset the order of the compiler's own, and mislead a cross compiler.
if fs.exists('instprof.h')
  configure_file(input: 'instprof.h', output: 'instprof.h', copy: true,
    install_dir: get_option('libdir') / 'instprof' / 'include')
  install_headers('instprof.h')
endif

# The wrappers put a folder of their own on the include path: the system's whole include folder
# would upset the order of the compiler's, and mislead a cross compiler.
private_include_dir = get_option('libdir') / 'instprof' / 'include'
configure_file(input: 'instprof.h', output: 'instprof.h', copy: true,
  install_dir: private_include_dir)
install_headers('instprof.h')
subdir('wrapper')

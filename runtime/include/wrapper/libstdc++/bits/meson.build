configure_file(input: 'c++config.h', output: 'c++config.h', copy: true,
  install_dir: private_include_dir / 'wrapper/libstdc++/bits')

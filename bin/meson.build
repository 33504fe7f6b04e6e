# The programs share one folder in the build tree, as they do once installed.
instprof = executable('instprof', instprof_sources, dependencies: postproc_dep, install: true)

foreach name, is_cxx : {'instprof-cc': 'false', 'instprof-c++': 'true'}
  executable(name, wrapper_main, c_args: '-DWRAPS_CXX=' + is_cxx, dependencies: wrapper_dep,
    install: true)
endforeach

foreach tool : ['gcc-ar', 'gcc-ranlib', 'llvm-ar', 'llvm-ranlib']
  executable('instprof-' + tool, archiver_main, dependencies: wrapper_dep, install: true)
endforeach

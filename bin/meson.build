# The programs share one folder in the build tree, as they do once installed.
if is_variable('instprof_sources')
  instprof = executable('instprof', instprof_sources, dependencies: postproc_dep, install: true)
endif

if is_variable('wrapper_sources')
  foreach name, is_cxx : {'instprof-cc': 'false', 'instprof-c++': 'true'}
    executable(name, wrapper_main, c_args: '-DWRAPS_CXX=' + is_cxx, dependencies: wrapper_dep,
      install: true)
  endforeach
endif

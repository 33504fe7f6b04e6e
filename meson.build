project('instprof', 'c',
  version: '0.1.0',
  license: ['GPL-3.0-or-later', 'MIT'],
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DINSTPROF_VERSION="@0@"'.format(meson.project_version()), language: 'c')

subdir('runtime')
if get_option('tools')
  subdir('postproc')
  subdir('cc-wrapper')
  subdir('bin')
  subdir('packaging')
  subdir('tests')
endif

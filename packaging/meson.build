# What an installed tree has besides the programs and the runtime.
libdir = get_option('prefix') / get_option('libdir')
in_loader_path = get_option('prefix') == '/usr'
facts = {
  'VERSION': meson.project_version(),
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'LIBDIR': libdir,
  'RPATH': in_loader_path ? '' : '-Wl,-rpath,${libdir}',
}
configure_file(input: 'instprof.pc.in', output: '@BASENAME@', configuration: facts,
  install_dir: get_option('libdir') / 'pkgconfig')
foreach template : ['instprof-config.cmake.in', 'instprof-config-version.cmake.in']
  configure_file(input: template, output: '@BASENAME@', configuration: facts,
    install_dir: get_option('libdir') / 'cmake/instprof')
endforeach

datadir = get_option('datadir')
install_data('../COPYING', '../runtime/LICENSE', rename: ['COPYING', 'LICENSE.runtime'],
  install_dir: datadir / 'doc/instprof')

# The rest is printed by instprof, from its command table.
if not meson.can_run_host_binaries()
  subdir_done()
endif

custom_target('bash completion', output: 'instprof', capture: true,
  command: [instprof, 'generate', 'bash'],
  install: true, install_dir: datadir / 'bash-completion/completions')
custom_target('zsh completion', output: '_instprof', capture: true,
  command: [instprof, 'generate', 'zsh'],
  install: true, install_dir: datadir / 'zsh/site-functions')

scdoc = find_program('scdoc', required: false, native: true)
if not scdoc.found()
  message('The man pages are left out, since scdoc is not installed.')
  subdir_done()
endif

man_sources = {'instprof-cc': files('instprof-cc.1.scd')}
foreach command : [''] + instprof_commands
  page = command == '' ? 'instprof' : 'instprof-' + command
  man_sources += {page: custom_target(output: page + '.1.scd', capture: true,
    command: [instprof, 'generate', 'man'] + (command == '' ? [] : [command]))}
endforeach
man_sources += {'instprof-c++': man_sources['instprof-cc']}
foreach page, source : man_sources
  custom_target(input: source, output: page + '.1', command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
endforeach

# Every test_NAME.c here is a cmocka program. Meson sees a new one when it next reconfigures,
# which `./dev test` makes it do.
cmocka_dep = dependency('cmocka', required: false)
if not cmocka_dep.found()
  subdir_done()
endif

unit_sources = run_command('find', meson.current_source_dir(), '-name', 'test_*.c', check: true)
foreach source : unit_sources.stdout().split('\n')
  if source != ''
    name = fs.stem(source)
    test(name,
      executable(name, fs.name(source), dependencies: [postproc_dep, cmocka_dep],
        build_by_default: false),
      env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}, protocol: 'tap', suite: 'unit', timeout: 300)
  endif
endforeach

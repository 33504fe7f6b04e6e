subdir('unit')

# Debian installs pytest for the system's Python, which need not be the first on PATH.
test_python = find_program('/usr/bin/python3', 'python3', required: false)
if test_python.found() and run_command(test_python, '-c', 'import pytest', check: false).returncode() == 0
  test('end-to-end', test_python,
    args: ['-m', 'pytest', '-q', '-p', 'no:cacheprovider'],
    workdir: meson.project_source_root(),
    env: {'INSTPROF_TEST_BUILD': meson.project_build_root()},
    suite: 'e2e', timeout: 3600, is_parallel: false)
else
  message('pytest is missing, so the end-to-end tests are left out')
endif

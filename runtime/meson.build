cpu = host_machine.cpu_family()
arch = fs.is_dir('arch' / cpu) ? cpu : 'generic'
runtime_includes = include_directories('.', 'arch' / arch)

subdir('include')
subdir('filter')
subdir('format')

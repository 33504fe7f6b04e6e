cpu = host_machine.cpu_family()
# A folder of headers alone amends the generic port.
arch = fs.is_file('arch' / cpu / 'meson.build') ? cpu : 'generic'
runtime_includes = include_directories('.', 'arch' / (fs.is_dir('arch' / cpu) ? cpu : arch), 'arch' / arch)
private_libdir = get_option('libdir') / 'instprof'

subdir('arch' / arch)
foreach layer : ['system', 'include', 'filter', 'format', 'process', 'catalog', 'thread', 'patch',
                 'count', 'sample', 'attach', 'probe', 'interpose', 'api', 'preload', 'start']
  subdir(layer)
endforeach

# The runtime lives in other people's programs, so the build's own options must not reach it.
runtime_options = ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']
runtime_args = [
  '-fno-stack-protector', # Probes run before thread-local storage exists.
  '-fno-plt',             # Lazy binding would need kilobytes of the program's stack.
  '-U_FORTIFY_SOURCE', '-fno-ident', '-fasynchronous-unwind-tables',
] + cc.get_supported_arguments('-fcf-protection')
# On the program's stack the runtime calls nothing that the program may have replaced or probed.
probe_args = ['-fno-builtin'] + arch_probe_args
probe_args += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

core_sources = process_sources + catalog_sources + thread_sources + patch_sources + count_sources
core_sources += sample_sources + attach_sources + probe_sources + runtime_api_sources
core_sources += start_sources + arch_sources
interposers = interpose_sources + arch_interposers

runtime_parts = {}
foreach name, part : {
  'system': [system_shared_sources + system_private_sources, probe_args],
  'dynamic': [system_dynamic_sources, probe_args],
  'core': [core_sources, probe_args],
  'format': [format_writer_sources + filter_runtime_sources + system_zstd_sources, []],
  'by-name': [interposers + files('interpose/next_dynamic.c'), probe_args],
  'by-wrap': [interposers + files('interpose/next_static.c') + system_static_sources,
              probe_args + ['-DINTERPOSE_BY_WRAP']],
  'jumps-by-wrap': [files('interpose/jumps.c'), ['-DINTERPOSE_BY_WRAP', '-DINTERPOSE_WEAK_REAL']],
  'personality': [files('interpose/personality.c'), ['-DINTERPOSE_BY_WRAP']],
  'glibc-2.34': [files('interpose/newer.c'), ['-DGLIBC_MINOR=34']],
  'glibc-2.39': [files('interpose/newer.c'), ['-DGLIBC_MINOR=39']],
  'embedded': [files('start/linkage_embedded.c'), []],
  'module': [files('start/module.c', 'interpose/jumps.c') + arch_module_sources,
             ['-DINTERPOSE_BY_WRAP', '-DINTERPOSE_IN_MODULE']],
}
  runtime_parts += {name: static_library('runtime-' + name, part[0], pic: true,
    c_args: runtime_args + part[1], include_directories: runtime_includes,
    dependencies: dependency('libzstd').partial_dependency(compile_args: true, includes: true),
    gnu_symbol_visibility: 'hidden', override_options: runtime_options)}
endforeach

# A copy of its own, so that programs need no zstd, and may have a probed one.
zstd_archive = run_command(cc.cmd_array(), '-print-file-name=libzstd.a', check: true).stdout().strip()
if not fs.is_absolute(zstd_archive)
  zstd_archive = dependency('libzstd').get_variable(pkgconfig: 'libdir') / 'libzstd.a'
endif

# One object without a mark turns that protection off for a whole program. zstd and the compiler's
# start-up files only call and return, so they suit a shadow stack however they were built. They have
# the landing pads of IBT only if they say so, and the linker passes that on.
mark_args = cpu == 'x86_64' ? ['-Wl,-z,shstk'] : []

as_library = {
  'sources': files('start/linkage_shared.c', 'interpose/newer.c'),
  'link_whole': [runtime_parts['core'], runtime_parts['format'], runtime_parts['by-name'],
                 runtime_parts['system'], runtime_parts['dynamic']],
  'link_args': [zstd_archive, '-Wl,--exclude-libs,libzstd.a', '-Wl,-Bsymbolic', '-Wl,-z,nodelete',
                '-Wl,-z,now', '-Wl,--version-script=' + meson.current_source_dir() / 'local.map']
               + mark_args,
  'include_directories': runtime_includes, 'gnu_symbol_visibility': 'hidden',
  'override_options': runtime_options, 'install': true,
}
libinstprof = shared_library('instprof', kwargs: as_library, c_args: runtime_args,
  version: meson.project_version(), soversion: '0')
if cpu == 'x86_64'
  shared_module('instprof-attach', kwargs: as_library, install_dir: private_libdir,
    c_args: runtime_args + ['-DIS_FOR_ATTACH=true'])
endif

wrapped = files('interpose/wrapped.txt')
wrapped_names = fs.read(wrapped[0]).split() + (arch_interposers.length() > 0 ? ['vfork'] : [])
configure_file(output: 'wrapped.txt', command: ['printf', '%s\\n'] + wrapped_names, capture: true,
  install_dir: private_libdir)

objcopy = find_program('objcopy')
combine = find_program('combine-objects')
runtime_objects = {}
foreach name, parts : {
  'embed': ['system', 'dynamic', 'core', 'format', 'by-name', 'jumps-by-wrap', 'embedded'],
  'static': ['system', 'core', 'format', 'by-wrap', 'embedded'],
  'module': ['module'],
  'personality': ['personality'],
  'glibc-2.34': ['glibc-2.34'],
  'glibc-2.39': ['glibc-2.39'],
}
  archives = []
  foreach part : parts
    archives += runtime_parts[part]
  endforeach
  runtime_objects += {name: custom_target(input: archives, output: 'instprof-@0@.o'.format(name),
    command: [combine, '@OUTPUT@', objcopy, ' '.join(wrapped_names), cc.cmd_array(), mark_args,
              '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive', zstd_archive],
    install: true, install_dir: private_libdir, install_mode: 'rw-r--r--')}
endforeach
archived = [runtime_objects['embed']]
foreach name, function : {'glibc-2.34': 'execveat', 'glibc-2.39': 'pidfd_spawn'}
  archived += cc.has_function(function) ? [runtime_objects[name]] : []
endforeach
static_library('instprof', archived, install: true)

# -fno-builtin, or the compiler may turn code in malloc into a call of malloc.
foreach name, library : preloaded_libraries
  shared_module(name, library[0], c_args: runtime_args + ['-fno-builtin'],
    link_args: library[1] + mark_args,
    link_with: [runtime_parts['system'], runtime_parts['dynamic']],
    include_directories: runtime_includes,
    gnu_symbol_visibility: 'hidden', override_options: runtime_options,
    install: true, install_dir: private_libdir)
endforeach

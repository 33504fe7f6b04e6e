postproc_sources += files(
  'database.c', 'exporter.c', 'focus.c', 'full_names.c', 'graph.c', 'protobuf.c', 'sqlite_calls.c',
  'sqlite_counters.c', 'stacks.c', 'timeline.c',
  'callgrind.c', 'chrome.c', 'csv.c', 'dot.c', 'folded.c', 'gmon.c', 'gprof.c', 'html.c',
  'perfetto.c', 'pprof.c', 'speedscope.c', 'sqlite.c', 'svg.c',
)
postproc_deps += dependency('zlib')
# database.c loads SQLite itself, so only the header is needed here.
postproc_deps += [dependency('sqlite3').partial_dependency(compile_args: true, includes: true),
  cc.find_library('dl', required: false)]

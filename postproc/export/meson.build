postproc_sources += files(
  'exporter.c', 'focus.c', 'full_names.c', 'graph.c', 'protobuf.c', 'stacks.c', 'timeline.c',
  'callgrind.c', 'chrome.c', 'csv.c', 'dot.c', 'folded.c', 'gmon.c', 'gprof.c', 'html.c',
  'perfetto.c', 'pprof.c', 'speedscope.c', 'svg.c',
)
postproc_deps += dependency('zlib')

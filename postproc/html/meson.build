viewer_files = files(
  'viewer/page.html', 'viewer/diff.html', 'viewer/style.css', 'viewer/svg_controls.js',
  'viewer/address.js', 'viewer/data.js', 'viewer/details.js', 'viewer/dom.js', 'viewer/flame.js',
  'viewer/format.js', 'viewer/frames.js', 'viewer/functions.js', 'viewer/growth.js',
  'viewer/heap.js', 'viewer/histogram.js', 'viewer/locks.js', 'viewer/main.js', 'viewer/marks.js',
  'viewer/names.js', 'viewer/palette.js', 'viewer/path_flames.js', 'viewer/ranks.js',
  'viewer/samples.js', 'viewer/scope.js', 'viewer/search.js', 'viewer/source.js', 'viewer/state.js',
  'viewer/summary.js', 'viewer/surface.js', 'viewer/table.js', 'viewer/tabs.js',
  'viewer/threads.js', 'viewer/timeline.js', 'viewer/toolbar.js', 'viewer/unprobed.js',
  'viewer/waiting.js', 'viewer/weight.js',
)

postproc_sources += custom_target('assets', input: viewer_files, output: 'assets.c', capture: true,
  command: [executable('embed', 'embed.c', native: true), '@INPUT@'])
postproc_sources += files('call_tags.c', 'diff_page.c', 'flame.c', 'flame_heap.c', 'flame_profile.c',
  'flame_svg.c', 'page_analyses.c', 'page_edges.c', 'page_functions.c', 'page_ranks.c',
  'page_samples.c', 'page_source.c', 'page_summary.c', 'page_threads.c', 'page_timeline.c',
  'report.c', 'timeline.c')

postproc_sources += files('flat.c', 'functions.c', 'graph.c', 'groups.c', 'info.c', 'overview.c',
  'path_tree.c', 'path_tree_print.c', 'profile_json.c', 'rank_study.c', 'ranks.c', 'source.c', 'report_json.c', 'view.c',
  '../cmd/load.c')

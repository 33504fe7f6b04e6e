postproc_sources += files('analysis.c', 'deadlock.c', 'fit.c', 'growth_tracker.c', 'heap_ranking.c',
  'heap_tracker.c', 'lock_ledger.c', 'lock_state.c', 'lock_text.c', 'lock_tracker.c', 'plot.c',
  'results_json.c')

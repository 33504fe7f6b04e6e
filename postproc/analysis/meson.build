postproc_sources += files('activity.c', 'analysis.c', 'breakdown.c', 'call_parts.c', 'change.c',
  'code_times.c', 'comparison.c', 'cure.c', 'cure_build.c', 'cure_flags.c', 'deadlock.c',
  'excess.c', 'fit.c', 'gate.c', 'groups.c', 'growth_choice.c', 'growth_costs.c',
  'growth_tracker.c', 'heap_ranking.c', 'heap_section.c', 'heap_state.c', 'heap_tracker.c',
  'lock_ledger.c', 'lock_ranking.c', 'lock_roster.c', 'lock_section.c', 'lock_state.c',
  'lock_tracker.c', 'matching.c', 'path_tree.c', 'probing.c', 'query.c', 'rank_study.c',
  'rebuilt.c', 'remarks.c', 'short_durations.c', 'slow_calls.c', 'unprobed.c', 'value_groups.c',
  'value_sizes.c', 'where.c')

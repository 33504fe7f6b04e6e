postproc_sources += files('account.c', 'annex.c', 'bridges.c', 'catalog.c', 'catch_up.c',
  'counter_list.c', 'counter_totals.c', 'counts.c', 'deposit.c', 'diagnose.c', 'ended_processes.c',
  'ended_threads.c', 'estimate.c', 'evidence.c', 'graph.c', 'histogram.c', 'lane.c', 'lane_notes.c',
  'lane_time.c', 'load.c', 'metric.c', 'open_counts.c', 'open_values.c', 'parallel.c', 'parked.c',
  'path_doubts.c', 'places.c', 'plain_calls.c', 'process.c', 'profile.c', 'publish.c', 'reader.c',
  'rollup.c', 'sample_feed.c', 'sample_naming.c', 'sample_reading.c', 'sample_tally.c',
  'sample_telling.c', 'samples.c', 'sampling_check.c', 'selection.c', 'session.c', 'sharing.c',
  'snapshot.c', 'spans.c', 'stack.c', 'stored_places.c', 'summary_file.c', 'summary_load.c',
  'summary_save.c', 'symbol_table.c', 'tail_time.c', 'tally.c', 'values.c')

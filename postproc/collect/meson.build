postproc_sources += files('child.c', 'collector.c', 'counter_choice.c', 'counter_events.c',
  'destination.c', 'diagnosis.c', 'ended_images.c', 'environment.c', 'fault_guard.c',
  'family.c', 'folded_files.c', 'guest.c', 'kernel_symbols.c', 'launch_list.c', 'mapped_image.c',
  'namer.c', 'pack.c', 'perf_events.c', 'perf_ring.c', 'plan_service.c', 'profile_lock.c',
  'recording.c', 'retention.c', 'sampled_image.c', 'sampled_process.c', 'sampler.c', 'stack_walk.c',
  'summarizer.c', 'survivor.c', 'switch.c', 'waits.c', 'witness.c', 'worker.c')

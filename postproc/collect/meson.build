postproc_sources += files('child.c', 'collector.c', 'destination.c', 'diagnosis.c', 'environment.c',
  'fault_guard.c', 'mapped_image.c', 'namer.c', 'pack.c', 'profile_lock.c', 'recording.c',
  'retention.c', 'summarizer.c', 'switch.c', 'witness.c', 'worker.c')

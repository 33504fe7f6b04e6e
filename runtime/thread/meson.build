thread_sources = files('cuts.c', 'ending.c', 'events.c', 'frames.c', 'gaps.c', 'lane.c', 'recorder.c',
  'repair.c', 'shelter.c', 'stand_ins.c', 'thread.c', 'walk.c')

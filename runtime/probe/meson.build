probe_sources = files('calibration.c', 'calls.c', 'early.c', 'fibers.c', 'frame_blocks.c', 'idle_stacks.c', 'switches.c',
                      'hooks.c', 'naming.c',
  'tail_calls.c', 'values.c', 'zones.c')

count_sources = files('counters.c', 'mirror.c', 'mute.c', 'pairs.c', 'shortcuts.c', 'silence.c', 'watch.c')

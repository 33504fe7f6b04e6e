postproc_sources += files('coverage.c', 'decode.c', 'flow.c', 'imports.c', 'indirect.c',
  'landing_pads.c', 'pieces.c', 'planner.c', 'trampolines.c', 'windows.c')
postproc_sources += files('convention.c', 'dwarf_places.c', 'dwarf_signatures.c',
  'libc_signatures.c', 'recipes.c', 'value_types.c')

lock_note_source = files('lock_note.c')
runtime_api_sources = files('annotations.c') + lock_note_source

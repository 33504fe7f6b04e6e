arch_sources = files('stack.c')
arch_interposers = []
arch_module_sources = files('module_hooks.c')
arch_probe_args = []

arch_sources = files('prologue.c', 'stack.S')
arch_interposers = files('vfork.S')
arch_module_sources = files('module_hooks.S')
# An outlined atomic costs a call and a test, twice in every probe.
arch_probe_args = cc.get_supported_arguments('-mno-outline-atomics', '-mbranch-protection=bti')

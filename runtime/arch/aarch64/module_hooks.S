/* A shared object's own hooks; x86_64/module_hooks.S says why they are hidden and jump. */
#include "functions.inc"

.macro FORWARD hook, target
	.globl \hook
	.hidden \hook
BEGIN \hook
	adrp x16, :got:\target
	ldr x16, [x16, :got_lo12:\target]
	br x16
END \hook
.endm

	FORWARD __cyg_profile_func_enter, instprof_probe_enter
	FORWARD __cyg_profile_func_exit, instprof_probe_exit

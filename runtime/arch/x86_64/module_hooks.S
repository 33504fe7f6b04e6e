/* A shared object's own hooks. They are hidden, so its probes cannot bind to glibc's empty ones,
 * and they jump, so the runtime sees the probe's return address and stack. */
#include <cet.h>

.macro FORWARD hook, target
	.globl \hook
	.hidden \hook
	.type \hook, @function
\hook:
	.cfi_startproc
	_CET_ENDBR
	jmp *\target@GOTPCREL(%rip)
	.cfi_endproc
	.size \hook, . - \hook
.endm

	.text
	FORWARD __cyg_profile_func_enter, instprof_probe_enter
	FORWARD __cyg_profile_func_exit, instprof_probe_exit
	FORWARD __fentry__, instprof_probe_fentry
	FORWARD __return__, instprof_probe_return

	.section .note.GNU-stack, "", @progbits

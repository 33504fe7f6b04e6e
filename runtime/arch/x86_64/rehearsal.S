/* An empty function as gcc probes it after inlining, for calibration. */
#include <cet.h>

	.text
	.globl cpu_empty_with_stubs, cpu_empty_stub_probe
	.hidden cpu_empty_with_stubs, cpu_empty_stub_probe
	.type cpu_empty_with_stubs, @function
	.p2align 4
cpu_empty_with_stubs:
	.cfi_startproc
	_CET_ENDBR
	call instprof_probe_fentry@PLT
cpu_empty_stub_probe:
	call instprof_probe_return@PLT
	ret
	.cfi_endproc
	.size cpu_empty_with_stubs, . - cpu_empty_with_stubs

	.section .note.GNU-stack, "", @progbits

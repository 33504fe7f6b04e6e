/* The child of vfork returns through its caller's stack, so no frame may stand in between. */
#include <cet.h>

#ifdef INTERPOSE_BY_WRAP
#define vfork __wrap_vfork
#endif

	.text
	.weak vfork
	.type vfork, @function
	.hidden vfork_prepare
vfork:
	.cfi_startproc
	_CET_ENDBR
	lea 8(%rsp), %rdi
	push %rax
	.cfi_adjust_cfa_offset 8
	call vfork_prepare
	pop %rdi
	.cfi_adjust_cfa_offset -8
	jmp *%rax
	.cfi_endproc
	.size vfork, . - vfork

	.section .note.GNU-stack, "", @progbits

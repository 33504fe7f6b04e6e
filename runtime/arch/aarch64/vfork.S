/* The child of vfork returns through its caller's stack, so no frame may stand in between. */
#include "functions.inc"

#ifdef INTERPOSE_BY_WRAP
#define vfork __wrap_vfork
#endif

	.weak vfork
	.hidden vfork_prepare
BEGIN vfork
	mov x0, sp
	str x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x30, -16
	bl vfork_prepare
	ldr x30, [sp], #16
	.cfi_adjust_cfa_offset -16
	.cfi_restore x30
	mov x16, x0 /* `bti c` accepts a jump only through x16 or x17. */
	br x16
END vfork

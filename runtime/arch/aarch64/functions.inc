/* Frames an assembly function, and marks the object as keeping the rules of branch protection:
 * the linker turns that off for a whole program when one object lacks the mark. */
.macro BEGIN name
	.text
	.type \name, %function
	.p2align 2
\name:
	.cfi_startproc
	hint 34 /* bti c */
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

	.section .note.GNU-stack, "", %progbits
	.section .note.gnu.property, "a"
	.p2align 3
	.long 4, 16, 5 /* The sizes of name and content; NT_GNU_PROPERTY_TYPE_0. */
	.asciz "GNU"
	.long 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI. */

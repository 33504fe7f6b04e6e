/* gcc's probes after inlining, which may change no register, and the switch to a private stack.
 * The C code that they call uses general registers only, except under cpu_call_on_stack. */
#include <cet.h>

#include "cpu.h"

.macro FUNCTION name
	.globl \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	_CET_ENDBR
.endm

.macro END name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro SAVE registers:vararg
	.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro RESTORE registers:vararg
	.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

/* Calls handler(probe, the address of the probed function's return address). */
.macro CALL_HANDLER handler
	SAVE rax, rcx, rdx, rsi, rdi, r8, r9, r10
	mov 64(%rsp), %rdi
	lea 72(%rsp), %rsi
	call \handler
	RESTORE r10, r9, r8, rdi, rsi, rdx, rcx, rax
	ret
.endm

	.text
	.globl instprof_probe_fentry, instprof_probe_return
	.type instprof_probe_fentry, @function
	.type instprof_probe_return, @function
	.set instprof_probe_fentry, __fentry__
	.set instprof_probe_return, __return__
	.hidden gate, self, pair_buckets, stub_enter, stub_exit

/* Starts with lean_count() in a few instructions. Only r11 is free. */
FUNCTION __fentry__
	mov gate(%rip), %r11
	test %r11, %r11
	jz 3f
	cmpq $0, LAUNCH_GAP_OFFSET(%r11)
	je 3f
	mov self@gottpoff(%rip), %r11
	cmpq $0, %fs:(%r11)
	je 3f
	SAVE rax
	mov 8(%rsp), %eax
	add 16(%rsp), %eax
	imul $0x9e3779b1, %eax, %eax
	shr $32 - PAIR_BUCKET_BITS, %eax
	lea pair_buckets(%rip), %r11
	mov (%r11, %rax, 8), %r11
1:	test %r11, %r11
	jz 2f
	mov 8(%rsp), %rax
	cmp %rax, (%r11)
	jne 4f
	mov 16(%rsp), %rax
	cmp %rax, 8(%r11)
	jne 4f
	/* A signal handler may have shut the counting path since the first look. */
	mov self@gottpoff(%rip), %rax
	mov %fs:(%rax), %rax
	test %rax, %rax
	jz 2f
	add 24(%r11), %rax
	testl $COUNTER_PERIOD - 1, (%rax)
	je 2f
	incq (%rax)
	.cfi_remember_state
	RESTORE rax
	ret
	.cfi_restore_state
4:	mov 16(%r11), %r11
	jmp 1b
2:	RESTORE rax
3:	CALL_HANDLER stub_enter
END __fentry__

FUNCTION __return__
	CALL_HANDLER stub_exit
END __return__

/* x87, SSE, AVX and AVX-512 state, which xsave keeps in under 3 KiB. */
#define SAVED_STATE 0xe7
#define SAVE_AREA 4096

	.hidden cpu_call_on_stack
FUNCTION cpu_call_on_stack
	SAVE rbp, rbx
	.cfi_rel_offset rbp, 8
	.cfi_rel_offset rbx, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	lea -SAVE_AREA(%rdx), %rsp
	mov has_xsave(%rip), %eax
	test %eax, %eax
	jnz 1f
	inc %eax
	cpuid
	and $1 << 27, %ecx /* OSXSAVE */
	lea 1(%ecx), %eax
	mov %eax, has_xsave(%rip)
1:	lea -1(%eax), %ebx
	test %ebx, %ebx
	jz 2f
	/* xrstor insists on a header that is otherwise zero. */
	xor %edx, %edx
	.irp offset, 512, 520, 528, 536, 544, 552, 560, 568
	mov %rdx, \offset(%rsp)
	.endr
	mov $SAVED_STATE, %eax
	xsave64 (%rsp)
	jmp 3f
2:	fxsave64 (%rsp)
3:	mov %rdi, %rax
	mov %rsi, %rdi
	call *%rax
	test %ebx, %ebx
	jz 4f
	xor %edx, %edx
	mov $SAVED_STATE, %eax
	xrstor64 (%rsp)
	jmp 5f
4:	fxrstor64 (%rsp)
5:	mov %rbp, %rsp
	.cfi_def_cfa_register rsp
	RESTORE rbx, rbp
	ret
END cpu_call_on_stack

/* 0 until asked, then 1 for no. */
	.lcomm has_xsave, 4

	.section .note.GNU-stack, "", @progbits

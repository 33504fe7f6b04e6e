/* Copied into another process, where a thread is sent here with a struct call on top of its stack.
 * It makes the call with all signals blocked, on a stack of its own, and then puts everything back
 * by itself, in case we have died meanwhile. */
#include <cet.h>
#include <sys/syscall.h>

#include "attach/call_layout.h"

#define STACK_BYTES (512 << 10)
/* x87, SSE, AVX and AVX-512 state, which xsave keeps in under 3 KiB. */
#define SAVED_STATE 0xe7
#define SAVE_AREA 4096

.macro SET_SIGNALS offset
	mov $SYS_rt_sigprocmask, %eax
	mov $2, %edi /* SIG_SETMASK */
	lea \offset(%rbx), %rsi
	mov $8, %r10d
	syscall
.endm

.macro VECTORS with_xsave, without
	mov $SAVED_STATE, %eax
	xor %edx, %edx
	cmp %edx, CALL_HAS_XSAVE(%rbx)
	je 1f
	\with_xsave (%rsp)
	jmp 2f
1:	\without (%rsp)
2:
.endm

	.section .rodata
	.globl call_stub, call_stub_blocked, call_stub_done, call_stub_end
call_stub:
	mov %rsp, %rbx
	lea CALL_OLD_SIGNALS(%rbx), %rdx
	SET_SIGNALS CALL_ALL_SIGNALS
call_stub_blocked:
	mov $SYS_mmap, %eax
	xor %edi, %edi
	mov $STACK_BYTES, %esi
	mov $3, %edx /* PROT_READ | PROT_WRITE */
	mov $0x4022, %r10d /* MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE */
	or $-1, %r8
	xor %r9d, %r9d
	syscall
	test %rax, %rax
	js 9f
	lea STACK_BYTES - SAVE_AREA(%rax), %rsp
	VECTORS xsave64, fxsave64
	cld
	call *CALL_FIND_ERRNO(%rbx)
	mov %rax, %r12
	mov (%rax), %ebp
	mov CALL_ARGUMENTS(%rbx), %rdi
	mov CALL_ARGUMENTS + 8(%rbx), %rsi
	call *CALL_FUNCTION(%rbx)
	mov %rax, CALL_RESULT(%rbx)
	incl CALL_HAS_RETURNED(%rbx)
	mov %ebp, (%r12)
	VECTORS xrstor64, fxrstor64
	lea SAVE_AREA - STACK_BYTES(%rsp), %rdi
	mov %rbx, %rsp
	mov $STACK_BYTES, %esi
	mov $SYS_munmap, %eax
	syscall
	/* In a container, the thread's id is not the one that we know. */
9:	mov $SYS_gettid, %eax
	syscall
	mov %eax, %edi
	mov $SYS_tkill, %eax
	mov $DONE_SIGNAL, %esi
	syscall
	btrl $DONE_SIGNAL - 1, CALL_ALL_SIGNALS(%rbx)
	xor %edx, %edx
	SET_SIGNALS CALL_ALL_SIGNALS
call_stub_done:
	SET_SIGNALS CALL_OLD_SIGNALS
	mov CALL_REGISTERS(%rbx), %rsp
	/* In the order of struct user_regs_struct. */
	.irp register, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
	pop %\register
	.endr
	popf
	ret $RED_ZONE_BYTES
call_stub_end:

	.section .note.GNU-stack, "", @progbits

/* Ends the frames that a jump or an exception leaves, at the moment when it does. */
#include "interpose/interpose.h"
#include "probe/stack.h"
#include "services.h"

typedef void jump_function(struct __jmp_buf_tag *, int);

#define INTERPOSE_JUMP(name)                                                                       \
	INTERPOSE(void, name, struct __jmp_buf_tag *target, int value)                             \
	{                                                                                          \
		instprof_services()->land(cpu_jump_stack(target), LANDING_SETJMP);                 \
		NEXT(name, jump_function)(target, value);                                          \
	}

INTERPOSE_JUMP(longjmp)
INTERPOSE_JUMP(_longjmp)
INTERPOSE_JUMP(siglongjmp)
INTERPOSE_JUMP(__longjmp_chk)

INTERPOSE(void *, __cxa_begin_catch, void *exception)
{
	instprof_services()->land((uintptr_t)__builtin_dwarf_cfa(), LANDING_CATCH);
#ifdef INTERPOSE_BY_WRAP
	/* Weak, since a C program has none. */
	extern void *__real___cxa_begin_catch(void *) __attribute__((weak));
	return __real___cxa_begin_catch(exception);
#else
	return ((void *(*)(void *))next_begin_catch(__builtin_return_address(0)))(exception);
#endif
}

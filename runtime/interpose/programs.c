/* Keeps new programs in the profile whatever environment they are given, and notes how this image
 * ends. Everything here may run in a child of vfork, so it uses only the stack. */
#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "interpose/newer.h"
#include "process/environment.h"
#include "thread/ending.h"
#include "thread/thread.h"

typedef int exec_function(const char *, char *const *, char *const *);
typedef int fexec_function(int, char *const *, char *const *);
typedef int exec_at_function(EXECVEAT_PARAMETERS);
typedef int spawn_function(SPAWN_PARAMETERS);
typedef int system_function(const char *);
typedef FILE *pipe_function(const char *, const char *);
typedef void exit_function(int);
typedef pid_t vfork_function(void);

/* Lasts until the calling function returns. */
#define COMPLETED(variables)                                                                       \
	({                                                                                         \
		struct environment_room room = environment_measure(variables);                     \
		char **entries = alloca(room.entries * sizeof(char *));                            \
		environment_complete(variables, entries, alloca(room.text_bytes));                 \
	})

#define REPLACING_IMAGE(call)                                                                      \
	({                                                                                         \
		image_mark_end(IMAGE_EXECED, 0);                                                   \
		int result = (call);                                                               \
		image_mark_end(IMAGE_NO_END, 0);                                                   \
		result;                                                                            \
	})

static int execute(exec_function *exec, const char *file, char *const *arguments,
                   char *const *variables)
{
	char *const *completed = COMPLETED(variables);
	return REPLACING_IMAGE(exec(file, arguments, completed));
}

static exec_function *by_path(void)
{
	return NEXT(execve, exec_function);
}

static exec_function *by_search(void)
{
	return NEXT(execvpe, exec_function);
}

INTERPOSE(int, execve, const char *file, char *const *arguments, char *const *variables)
{
	return execute(by_path(), file, arguments, variables);
}

INTERPOSE(int, execv, const char *file, char *const *arguments)
{
	return execute(by_path(), file, arguments, __environ);
}

INTERPOSE(int, execvpe, const char *file, char *const *arguments, char *const *variables)
{
	return execute(by_search(), file, arguments, variables);
}

INTERPOSE(int, execvp, const char *file, char *const *arguments)
{
	return execute(by_search(), file, arguments, __environ);
}

static int execute_list(exec_function *exec, const char *file, const char *first, va_list rest,
                        bool has_variables)
{
	size_t count = 1;
	va_list counting;
	va_copy(counting, rest);
	for (const char *argument = first; argument; argument = va_arg(counting, char *))
		count++;
	va_end(counting);
	char *arguments[count];
	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(rest, char *);
	return execute(exec, file, arguments, has_variables ? va_arg(rest, char **) : __environ);
}

#define INTERPOSE_LIST(name, exec, has_variables)                                                  \
	INTERPOSE(int, name, const char *file, const char *first, ...)                             \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		int result = execute_list(exec, file, first, rest, has_variables);                 \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

INTERPOSE_LIST(execl, by_path(), false)
INTERPOSE_LIST(execle, by_path(), true)
INTERPOSE_LIST(execlp, by_search(), false)

INTERPOSE(int, fexecve, int fd, char *const *arguments, char *const *variables)
{
	char *const *completed = COMPLETED(variables);
	return REPLACING_IMAGE(NEXT(fexecve, fexec_function)(fd, arguments, completed));
}

INTERPOSE_NEWER(int, execveat, EXECVEAT_PARAMETERS)
{
	char *const *completed = COMPLETED(variables);
	return REPLACING_IMAGE(
	        NEXT(execveat, exec_at_function)(folder, file, arguments, completed, flags));
}

#define INTERPOSE_SPAWN(start, name)                                                               \
	start(int, name, SPAWN_PARAMETERS)                                                         \
	{                                                                                          \
		char *const *completed = COMPLETED(variables);                                     \
		return NEXT(name, spawn_function)(child, file, actions, attributes, arguments,     \
		                                  completed);                                      \
	}

INTERPOSE_SPAWN(INTERPOSE, posix_spawn)
INTERPOSE_SPAWN(INTERPOSE, posix_spawnp)
INTERPOSE_SPAWN(INTERPOSE_NEWER, pidfd_spawn)
INTERPOSE_SPAWN(INTERPOSE_NEWER, pidfd_spawnp)

/* libc starts the shell through no name that we can define, and other threads may be reading
 * `environ`, so what is missing there goes into the command. */
#define COMPLETED_COMMAND(command)                                                                 \
	({                                                                                         \
		char *const *completed = COMPLETED(__environ);                                     \
		char *line = NULL;                                                                 \
		if ((command) && completed != __environ) {                                         \
			line = alloca(environment_shell_line(NULL, completed, command));           \
			environment_shell_line(line, completed, command);                          \
		}                                                                                  \
		line ?: (command);                                                                 \
	})

INTERPOSE(int, system, const char *command)
{
	return NEXT(system, system_function)(COMPLETED_COMMAND(command));
}

INTERPOSE(FILE *, popen, const char *command, const char *mode)
{
	return NEXT(popen, pipe_function)(COMPLETED_COMMAND(command), mode);
}

#define INTERPOSE_EXIT(name)                                                                       \
	INTERPOSE(void, name, int status)                                                          \
	{                                                                                          \
		image_mark_end(IMAGE_EXITED, status & 0xff);                                       \
		NEXT(name, exit_function)(status);                                                 \
	}

INTERPOSE_EXIT(_exit)
INTERPOSE_EXIT(_Exit)
INTERPOSE_EXIT(quick_exit)

#ifdef CPU_HAS_VFORK
/* For vfork.S, which goes on to the function that this returns. The child will record in this
 * thread's lane, and the parent's next probe closes the frames that it left. */
vfork_function *vfork_prepare(uintptr_t stack)
{
	/* A recorder that the child claimed would pass for free once the child is gone. */
	if (standing.stage == STAGE_RECORDING && thread_start() && !self.recorder->vfork.active) {
		self.recorder->vfork.stack = stack;
		self.recorder->vfork.active = true;
		thread_choose_paths();
	}
	return NEXT(vfork, vfork_function);
}
#endif

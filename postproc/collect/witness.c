/* The idle process that notices signals sent to the whole process group. */
#include "collect/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/cleanup.h"

/* timeout(1) and service managers signal one process first and the rest just after. */
static const struct timespec PATIENCE = {.tv_nsec = 50000000};

/* So that a signal aimed at instprof by name doesn't pass for one aimed at the group. */
static void shed_name(void)
{
	prctl(PR_SET_NAME, "signal-witness");
	CLEANUP(fd_cleanup) int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	char text[4096];
	size_t length = 0;
	for (ssize_t got; fd >= 0 && (got = read(fd, text, sizeof(text))) > 0;)
		length += (size_t)got;
	memset(program_invocation_name, 0, length);
}

static _Noreturn void answer_questions(int socket)
{
	shed_name();
	unsigned char signal;
	while (read(socket, &signal, 1) == 1) {
		sigset_t asked;
		sigemptyset(&asked);
		sigaddset(&asked, signal);
		bool seen = TEMP_FAILURE_RETRY(sigtimedwait(&asked, NULL, &PATIENCE)) == signal;
		if (write(socket, &seen, 1) != 1)
			break;
	}
	_exit(0);
}

void witness_start(struct witness *witness)
{
	*witness = (struct witness){0};
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return;
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		answer_questions(ends[1]);
	}
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*witness = (struct witness){.pid = pid, .socket = ends[0]};
}

bool witness_saw(struct witness *witness, int signal)
{
	unsigned char byte = (unsigned char)signal;
	return witness->pid && send(witness->socket, &byte, 1, MSG_NOSIGNAL) == 1 &&
	       TEMP_FAILURE_RETRY(read(witness->socket, &byte, 1)) == 1 && byte;
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	close(witness->socket);
	kill(witness->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
	witness->pid = 0;
}

/* Starts and ends the program that top watches, and holds its output back meanwhile. */
#include "top/program.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "text/terminal.h"
#include "util/cleanup.h"
#include "util/memory.h"

#define END_CHECK_US 10000
/* How many checks pass before the user is told why nothing happens. */
#define PATIENT_CHECKS 100

static volatile sig_atomic_t interruptions;

static void count_interruption(int signal)
{
	(void)signal;
	interruptions = interruptions + 1;
}

void interruptions_catch(void)
{
	struct sigaction action = {.sa_handler = count_interruption, .sa_flags = SA_RESTART};
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
}

int interruption_count(void)
{
	return interruptions;
}

bool program_start(struct program *program, struct recording_request request, int *status,
                   struct error *err)
{
	CLEANUP(file_cleanup) FILE *held = tmpfile();
	if (!held || fcntl(fileno(held), F_SETFD, FD_CLOEXEC) != 0)
		return fail_errno(err, "cannot make a temporary file for the program's output");
	CLEANUP(fd_cleanup) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (nothing < 0)
		return fail_errno(err, "/dev/null: cannot open");

	/* Streams that were redirected stay as they are. */
	int streams[] = {isatty(STDIN_FILENO) ? nothing : STDIN_FILENO, fileno(held),
	                 isatty(STDERR_FILENO) ? fileno(held) : STDERR_FILENO};
	request.streams = streams;
	*program = (struct program){0};
	if (!recording_start(&request, &program->recording, status, err))
		return false;
	program->held = TAKE(held);
	return true;
}

char *program_recent_output(const struct program *program, size_t size)
{
	char *text = xcalloc(size + 1, 1);
	struct stat status;
	if (fstat(fileno(program->held), &status) != 0)
		return text;
	off_t start = status.st_size > (off_t)size ? status.st_size - (off_t)size : 0;
	ssize_t length = pread(fileno(program->held), text, size, start);
	for (ssize_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	return text;
}

bool program_runs(struct program *program)
{
	if (!program->recording || !recording_ended(program->recording))
		return program->recording != NULL;

	/* Warnings about the profile are held back too. */
	CLEANUP(fd_cleanup) int terminal = isatty(STDERR_FILENO) ? dup(STDERR_FILENO) : -1;
	if (terminal >= 0)
		dup2(fileno(program->held), STDERR_FILENO);
	struct recording_result result;
	recording_finish(TAKE(program->recording), &result);
	if (terminal >= 0)
		dup2(terminal, STDERR_FILENO);
	program->status = result.status;
	program->empty = result.empty;
	free(result.directory);
	return false;
}

static void end_program(struct program *program)
{
	int seen = interruption_count();
	for (unsigned checks = 0; program_runs(program); checks++) {
		/* It leads a session of its own, so this reaches its children, as Ctrl-C would. */
		pid_t group = -recording_pid(program->recording);
		if (checks == 0)
			kill(group, SIGTERM);
		if (checks == PATIENT_CHECKS)
			print_note("waiting for the program to end; Ctrl-C kills it");
		if (interruption_count() != seen)
			kill(group, SIGKILL);
		usleep(END_CHECK_US);
	}
}

int program_finish(struct program *program)
{
	end_program(program);
	char block[BUFSIZ];
	ssize_t length;
	/* pread, since children that live on share the file's position. */
	for (off_t at = 0; (length = pread(fileno(program->held), block, sizeof(block), at)) > 0;
	     at += length)
		fwrite(block, 1, length, stdout);
	fflush(stdout);
	fclose(program->held);
	return program->status;
}

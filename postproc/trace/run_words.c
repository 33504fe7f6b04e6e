#include "trace/run_words.h"

#include <string.h>
#include <sys/stat.h>

#include "text/output_file.h"
#include "util/cleanup.h"

bool run_words_save(const char *profile, const char *name, const struct run_words *words,
                    struct error *err)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/%s", profile, name);
	CLEANUP(output_file_discard) struct output_file file = {0};
	if (!output_file_open(&file, path, err))
		return false;
	for (size_t i = 0; i < words->count; i++)
		fwrite(words->items[i], 1, strlen(words->items[i]) + 1, file.stream);
	return output_file_commit(&file, err);
}

struct run_words run_words_load(const char *profile, const char *name)
{
	CLEANUP(free_cleanup) char *path = xasprintf("%s/%s", profile, name);
	CLEANUP(free_cleanup) char *word = NULL;
	struct run_words words = {0};
	FILE *file = fopen(path, "re");
	if (!file)
		return words;
	for (size_t room = 0; getdelim(&word, &room, '\0', file) > 0;)
		*ARRAY_PUSH(words) = xstrdup(word);
	fclose(file);
	return words;
}

void run_words_cleanup(struct run_words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
}

static char *describe_input(void)
{
	struct stat input;
	if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode))
		return xstrdup("");
	char *path = S_ISREG(input.st_mode) ? realpath("/proc/self/fd/0", NULL) : NULL;
	return path ?: xstrdup(PASSING_INPUT);
}

bool run_request_save(const char *profile, const struct run_words *flags,
                      const char *const *command, struct error *err)
{
	CLEANUP(run_words_cleanup) struct run_words words = {0};
	*ARRAY_PUSH(words) = getcwd(NULL, 0) ?: xstrdup("");
	*ARRAY_PUSH(words) = command ? describe_input() : xstrdup("");
	for (size_t i = 0; i < flags->count; i++)
		*ARRAY_PUSH(words) = xstrdup(flags->items[i]);
	*ARRAY_PUSH(words) = xstrdup("--");
	for (; command && *command; command++)
		*ARRAY_PUSH(words) = xstrdup(*command);
	return run_words_save(profile, REQUEST_FILE, &words, err);
}

struct run_request run_request_load(const char *profile)
{
	CLEANUP(run_words_cleanup) struct run_words words = run_words_load(profile, REQUEST_FILE);
	const size_t first_flag = 2;
	size_t dashes = first_flag;
	while (dashes < words.count && strcmp(words.items[dashes], "--") != 0)
		dashes++;
	if (dashes >= words.count)
		return (struct run_request){0};
	struct run_request request = {.directory = TAKE(words.items[0]),
	                              .input = TAKE(words.items[1])};
	for (size_t i = first_flag; i < dashes; i++)
		*ARRAY_PUSH(request.flags) = TAKE(words.items[i]);
	for (size_t i = dashes + 1; i < words.count; i++)
		*ARRAY_PUSH(request.command) = TAKE(words.items[i]);
	return request;
}

void run_request_cleanup(struct run_request *request)
{
	free(request->directory);
	free(request->input);
	run_words_cleanup(&request->flags);
	run_words_cleanup(&request->command);
}

#include "report/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "text/units.h"
#include "util/cleanup.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static void split_lines(struct source *source, size_t size)
{
	char *at = source->text;
	char *end = at + size;
	if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		at += strlen(BYTE_ORDER_MARK);
	while (at < end) {
		*ARRAY_PUSH(source->lines) = at;
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		size_t ending = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
		*at = '\0';
		at += ending;
	}
}

bool source_read(const char *path, struct source *source, struct error *err)
{
	/* The path comes from the profile, and opening a device or a pipe could block or act. */
	struct stat file;
	if (stat(path, &file) != 0)
		return fail_errno(err, "%s: cannot read the source", path);
	if (!S_ISREG(file.st_mode))
		return fail(err, "%s: the source is not a regular file", path);
	if (file.st_size > SOURCE_MAX_BYTES)
		return fail(err, "%s: the source is larger than %s", path,
		            format_bytes(SOURCE_MAX_BYTES).text);
	CLEANUP(file_cleanup) FILE *in = fopen(path, "re");
	if (!in)
		return fail_errno(err, "%s: cannot read the source", path);

	CLEANUP(free_cleanup) char *text = xcalloc(file.st_size + 1, 1);
	size_t size = fread(text, 1, file.st_size, in);
	if (ferror(in))
		return fail_errno(err, "%s: cannot read the source", path);
	*source = (struct source){.mtime = file.st_mtime, .text = TAKE(text)};
	split_lines(source, size);
	return true;
}

void source_cleanup(struct source *source)
{
	free(source->lines.items);
	free(source->text);
}

bool source_is_newer(const struct source *source, int64_t binary_mtime)
{
	return binary_mtime && source->mtime > binary_mtime;
}

bool source_map_check(const char *const *rules, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (!strchr(rules[i], '=') || rules[i][0] == '=')
			return fail_usage(err, "--source-map takes OLD=NEW, not '%s'", rules[i]);
	}
	return true;
}

char *source_map_apply(const char *const *rules, size_t count, const char *path)
{
	const char *replacement = NULL;
	size_t replaced = 0;
	for (size_t i = 0; i < count; i++) {
		const char *equals = strchr(rules[i], '=');
		size_t length = equals - rules[i];
		while (length && rules[i][length - 1] == '/')
			length--;
		bool covers = strncmp(path, rules[i], length) == 0 &&
		              (path[length] == '/' || !path[length]);
		if (covers && length >= replaced) {
			replacement = equals + 1;
			replaced = length;
		}
	}
	if (!replacement)
		return xstrdup(path);
	return xasprintf("%s%s", *replacement ? replacement : ".", path + replaced);
}

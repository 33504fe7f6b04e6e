/* A leak on an error path. read_line() allocates the most and leaks nothing; copy_name() is called
 * from two places, and only one of them loses the copy. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	LINE_SIZE = 4096,
	NAME_SIZE = 64,
	USERS = 1000
};

static char *read_line(int number)
{
	char *line = malloc(LINE_SIZE);
	snprintf(line, LINE_SIZE, "%s%d", number % 10 ? "user" : "#banned", number);
	return line;
}

static char *copy_name(const char *line)
{
	char *name = malloc(NAME_SIZE);
	snprintf(name, NAME_SIZE, "%s", line);
	return name;
}

static size_t greet_user(const char *line)
{
	char *name = copy_name(line);
	size_t length = strlen(name);
	free(name);
	return length;
}

static int check_user(const char *line)
{
	char *name = copy_name(line);
	if (name[0] == '#')
		return 0; /* The leak. */
	free(name);
	return 1;
}

int main(void)
{
	size_t letters = 0;
	for (int number = 0; number < USERS; number++) {
		char *line = read_line(number);
		if (check_user(line))
			letters += greet_user(line);
		free(line);
	}
	printf("greeted with %zu letters\n", letters);
	return 0;
}

/* A build step: prints C source that holds the files named on its command line, as assets.h
 * declares them. */
#include <stdio.h>
#include <string.h>

static int print_contents(const char *path, int index)
{
	FILE *file = fopen(path, "rb");
	if (!file)
		return -1;
	printf("static const unsigned char text_%d[] = {", index);
	for (int byte; (byte = getc(file)) != EOF;)
		printf(byte == '\n' ? "%d,\n" : "%d,", byte);
	printf("0};\n");
	int failed = ferror(file);
	return fclose(file) || failed ? -1 : 0;
}

int main(int argc, char **argv)
{
	printf("#include \"html/assets.h\"\n");
	for (int i = 1; i < argc; i++) {
		if (print_contents(argv[i], i) != 0) {
			perror(argv[i]);
			return 1;
		}
	}
	printf("const struct asset assets[] = {\n");
	for (int i = 1; i < argc; i++) {
		const char *slash = strrchr(argv[i], '/');
		printf("{\"%s\", (const char *)text_%d},\n", slash ? slash + 1 : argv[i], i);
	}
	printf("{0}};\n");
	return fflush(stdout) != 0;
}

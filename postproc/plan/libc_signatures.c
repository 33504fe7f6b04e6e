/* The signatures of libc's common functions, whose debug information is seldom installed. */
#include <string.h>

#include "plan/signatures.h"

static const struct {
	char letter;
	enum type_shape shape;
	uint8_t size;
	const char *name;
} letters[] = {
        {'i', SHAPE_SIGNED, 4, "int"},     {'u', SHAPE_UNSIGNED, 4, "unsigned int"},
        {'l', SHAPE_SIGNED, 8, "long"},    {'n', SHAPE_UNSIGNED, 8, "size_t"},
        {'d', SHAPE_FLOAT, 8, "double"},   {'p', SHAPE_POINTER, 8, "void *"},
        {'f', SHAPE_POINTER, 8, "FILE *"}, {'s', SHAPE_C_STRING, 8, "const char *"},
};

/* A letter for the result, or v, and one for each parameter. A string with a bound is a pointer:
 * a probe stops at a null byte or at a length, and either alone could keep a neighbour's secret. */
static const struct libc_function {
	const char *names, *types, *parameters[6];
} functions[] = {
        {"malloc", "pn", {"size"}},
        {"calloc", "pnn", {"count", "size"}},
        {"realloc", "ppn", {"ptr", "size"}},
        {"aligned_alloc memalign", "pnn", {"alignment", "size"}},
        {"posix_memalign", "ipnn", {"memptr", "alignment", "size"}},
        {"free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm", "vp", {"ptr"}},
        {"_Znwm _Znam", "pn", {"size"}},
        {"mmap mmap64", "ppniiil", {"addr", "length", "prot", "flags", "fd", "offset"}},
        {"munmap", "ipn", {"addr", "length"}},
        {"memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk",
         "pppn",
         {"dest", "src", "n"}},
        {"memset memchr __memset_chk", "ppin", {"s", "c", "n"}},
        {"memcmp bcmp", "ippn", {"s1", "s2", "n"}},
        {"strlen", "ns", {"s"}},
        {"strnlen", "npn", {"s", "maxlen"}},
        {"strcmp strcasecmp strcoll", "iss", {"s1", "s2"}},
        {"strncmp strncasecmp", "ippn", {"s1", "s2", "n"}},
        {"strcpy stpcpy strcat __strcpy_chk __stpcpy_chk __strcat_chk", "pps", {"dest", "src"}},
        {"strncpy strncat __strncpy_chk __strncat_chk", "pppn", {"dest", "src", "n"}},
        {"strchr strrchr", "ssi", {"s", "c"}},
        {"strstr", "sss", {"haystack", "needle"}},
        {"strdup", "ss", {"s"}},
        {"atoi", "is", {"nptr"}},
        {"atol atoll", "ls", {"nptr"}},
        {"atof", "ds", {"nptr"}},
        {"strtol strtoll __isoc23_strtol __isoc23_strtoll", "lspi", {"nptr", "endptr", "base"}},
        {"strtoul strtoull __isoc23_strtoul __isoc23_strtoull", "nspi", {"nptr", "endptr", "base"}},
        {"strtod", "dsp", {"nptr", "endptr"}},
        {"getenv", "ss", {"name"}},
        {"qsort", "vpnnp", {"base", "count", "size", "compare"}},
        {"open open64 __open_2 __open64_2", "isi", {"path", "flags"}},
        {"openat openat64 __openat_2 __openat64_2", "iisi", {"dirfd", "path", "flags"}},
        {"close fsync fdatasync dup", "ii", {"fd"}},
        {"read write __read_chk", "lipn", {"fd", "buf", "count"}},
        {"pread pwrite pread64 pwrite64 __pread_chk __pread64_chk",
         "lipnl",
         {"fd", "buf", "count", "offset"}},
        {"readv writev", "lipi", {"fd", "iov", "count"}},
        {"recv send", "lipni", {"fd", "buf", "length", "flags"}},
        {"__recv_chk", "lipnni", {"fd", "buf", "length", "room", "flags"}},
        {"lseek lseek64", "lili", {"fd", "offset", "whence"}},
        {"stat lstat stat64 lstat64", "isp", {"path", "buf"}},
        {"fstat fstat64", "iip", {"fd", "buf"}},
        {"access mkdir", "isi", {"path", "mode"}},
        {"unlink remove rmdir chdir", "is", {"path"}},
        {"rename", "iss", {"oldpath", "newpath"}},
        {"opendir", "ps", {"path"}},
        {"connect bind", "iipu", {"fd", "addr", "length"}},
        {"accept", "iipp", {"fd", "addr", "length"}},
        {"poll __poll_chk", "ipni", {"fds", "count", "timeout"}},
        {"epoll_wait", "iipii", {"epfd", "events", "maxevents", "timeout"}},
        {"fopen fopen64", "fss", {"path", "mode"}},
        {"fclose fflush fgetc getc", "if", {"stream"}},
        {"fread fwrite", "npnnf", {"ptr", "size", "count", "stream"}},
        {"fgets", "spif", {"s", "size", "stream"}},
        {"__fread_chk", "npnnnf", {"ptr", "room", "size", "count", "stream"}},
        {"__fgets_chk", "spnif", {"s", "room", "size", "stream"}},
        {"fputs", "isf", {"s", "stream"}},
        {"fputc putc", "iif", {"c", "stream"}},
        {"puts", "is", {"s"}},
        {"putchar toupper tolower", "ii", {"c"}},
        {"printf", "is", {"format"}},
        {"fprintf", "ifs", {"stream", "format"}},
        {"sprintf", "ips", {"str", "format"}},
        {"snprintf", "ipns", {"str", "size", "format"}},
        {"__printf_chk", "iis", {"level", "format"}},
        {"__fprintf_chk", "ifis", {"stream", "level", "format"}},
        {"__sprintf_chk", "ipins", {"str", "level", "room", "format"}},
        {"__snprintf_chk", "ipnins", {"str", "size", "level", "room", "format"}},
        {"sleep", "uu", {"seconds"}},
        {"usleep", "iu", {"usec"}},
        {"nanosleep", "ipp", {"duration", "rest"}},
        {"system", "is", {"command"}},
        {"dlopen", "psi", {"path", "flags"}},
        {"dlsym", "pps", {"handle", "symbol"}},
        {"exit", "vi", {"status"}},
        {"fork getpid rand", "i", {0}},
        {"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", "ip", {"mutex"}},
        {"pthread_cond_wait", "ipp", {"cond", "mutex"}},
        {"sqrt sin cos tan exp log log2 log10 floor ceil", "dd", {"x"}},
        {"pow fmod hypot", "ddd", {"x", "y"}},
};

static bool lists(const char *names, const char *name)
{
	for (size_t length; *names; names += length + (names[length] == ' ')) {
		length = strcspn(names, " ");
		if (strncmp(names, name, length) == 0 && !name[length])
			return true;
	}
	return false;
}

static const struct value_type *type_for(struct type_store *store, char letter)
{
	for (size_t i = 0; i < COUNT_OF(letters); i++)
		if (letters[i].letter == letter)
			return type_add(store, letters[i].shape, letters[i].size,
			                xstrdup(letters[i].name));
	return NULL;
}

bool signature_from_libc(struct type_store *store, const char *name, struct signature *signature)
{
	for (const struct libc_function *each = functions; each < functions + COUNT_OF(functions);
	     each++) {
		if (!lists(each->names, name))
			continue;
		signature->result.type = type_for(store, each->types[0]);
		for (size_t i = 1; each->types[i]; i++)
			*ARRAY_PUSH(signature->parameters) = (struct parameter){
			        each->parameters[i - 1], type_for(store, each->types[i]), {0}};
		signature_follow_convention(signature);
		return true;
	}
	return false;
}

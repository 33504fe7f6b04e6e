/* The string routines that the runtime, its compiler and its copy of zstd call. They are hidden, so
 * those calls never reach a program's own, which may have probes or may not work yet. */
#include <stddef.h>
#include <stdint.h>

#define PRIVATE(name) __asm__(".hidden " #name);

typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

enum {
	WORD = sizeof(loose_word),
	/* From here on the processor's own copy loop makes up for its start. */
	LONG_RUN = 128
};

/* Goes upwards, so `to` may overlap `from` from below. */
static void copy_upwards(char *to, const char *from, size_t size)
{
#ifdef __x86_64__
	if (size >= LONG_RUN) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		return;
	}
#endif
	for (; size >= WORD; size -= WORD, to += WORD, from += WORD)
		*(loose_word *)to = *(const loose_word *)from;
	while (size--)
		*to++ = *from++;
}

PRIVATE(memcpy)
void *memcpy(void *to, const void *from, size_t size)
{
	copy_upwards(to, from, size);
	return to;
}

PRIVATE(mempcpy)
void *mempcpy(void *to, const void *from, size_t size)
{
	copy_upwards(to, from, size);
	return (char *)to + size;
}

PRIVATE(memmove)
void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		return memcpy(to, from, size);
	while (size--)
		((char *)to)[size] = ((const char *)from)[size];
	return to;
}

PRIVATE(memset)
void *memset(void *start, int byte, size_t size)
{
	char *to = start;
#ifdef __x86_64__
	if (size >= LONG_RUN) {
		__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
		return start;
	}
#endif
	for (; size >= WORD; size -= WORD, to += WORD)
		*(loose_word *)to = (uint8_t)byte * UINT64_C(0x0101010101010101);
	while (size--)
		*to++ = (char)byte;
	return start;
}

PRIVATE(memcmp)
int memcmp(const void *first, const void *second, size_t size)
{
	for (const uint8_t *a = first, *b = second; size--; a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

/* clang calls it where only equality matters. */
PRIVATE(bcmp)
int bcmp(const void *first, const void *second, size_t size)
{
	return memcmp(first, second, size);
}

PRIVATE(memchr)
void *memchr(const void *start, int byte, size_t size)
{
	for (const uint8_t *next = start; size--; next++)
		if (*next == (uint8_t)byte)
			return (void *)next;
	return NULL;
}

PRIVATE(strnlen)
size_t strnlen(const char *text, size_t most)
{
	size_t length = 0;
	while (length < most && text[length])
		length++;
	return length;
}

PRIVATE(strlen)
size_t strlen(const char *text)
{
	const char *end = text;
	while (*end)
		end++;
	return end - text;
}

PRIVATE(strncmp)
int strncmp(const char *first, const char *second, size_t most)
{
	for (; most && *first && *first == *second; most--)
		first++, second++;
	return most ? (uint8_t)*first - (uint8_t)*second : 0;
}

PRIVATE(strcmp)
int strcmp(const char *first, const char *second)
{
	while (*first && *first == *second)
		first++, second++;
	return (uint8_t)*first - (uint8_t)*second;
}

PRIVATE(strchrnul)
char *strchrnul(const char *text, int character)
{
	while (*text && *text != (char)character)
		text++;
	return (char *)text;
}

PRIVATE(strchr)
char *strchr(const char *text, int character)
{
	char *found = strchrnul(text, character);
	return *found == (char)character ? found : NULL;
}

PRIVATE(strrchr)
char *strrchr(const char *text, int character)
{
	const char *last = NULL;
	do
		last = *text == (char)character ? text : last;
	while (*text++);
	return (char *)last;
}

PRIVATE(strspn)
size_t strspn(const char *text, const char *set)
{
	size_t length = 0;
	while (text[length] && strchr(set, text[length]))
		length++;
	return length;
}

PRIVATE(strcspn)
size_t strcspn(const char *text, const char *set)
{
	size_t length = 0;
	while (!strchr(set, text[length]))
		length++;
	return length;
}

PRIVATE(strstr)
char *strstr(const char *text, const char *wanted)
{
	size_t length = strlen(wanted);
	for (; strncmp(text, wanted, length) != 0; text++)
		if (!*text)
			return NULL;
	return (char *)text;
}

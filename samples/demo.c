/* The program that `./dev demo` profiles: it makes up a text and finds its commonest word.
 * Most of the time goes to find_word(), which searches a list where a hash table belongs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORD_LENGTH = 4,
	LETTERS = 8,
	TEXT_WORDS = 20000
};

struct entry {
	char word[WORD_LENGTH + 1];
	int count;
};

static struct entry table[TEXT_WORDS];
static int table_size;

static void invent_word(char *word)
{
	for (int i = 0; i < WORD_LENGTH; i++)
		word[i] = "etaoinsh"[rand() % (1 + rand() % LETTERS)];
	word[WORD_LENGTH] = '\0';
}

static struct entry *find_word(const char *word)
{
	for (int i = 0; i < table_size; i++)
		if (strcmp(table[i].word, word) == 0)
			return &table[i];
	return NULL;
}

static struct entry *add_word(const char *word)
{
	struct entry *entry = &table[table_size++];
	memcpy(entry->word, word, sizeof(entry->word));
	return entry;
}

static void count_words(void)
{
	for (int i = 0; i < TEXT_WORDS; i++) {
		char word[WORD_LENGTH + 1];
		invent_word(word);
		struct entry *entry = find_word(word);
		if (!entry)
			entry = add_word(word);
		entry->count++;
	}
}

/* Moves the entries that are commoner than the last one in front of it; returns its place. */
static int partition(struct entry *entries, int count)
{
	int front = 0;
	for (int i = 0; i < count; i++) {
		if (i == count - 1 || entries[i].count > entries[count - 1].count) {
			struct entry moved = entries[i];
			entries[i] = entries[front];
			entries[front++] = moved;
		}
	}
	return front - 1;
}

static void sort_by_count(struct entry *entries, int count)
{
	if (count < 2)
		return;
	int pivot = partition(entries, count);
	sort_by_count(entries, pivot);
	sort_by_count(entries + pivot + 1, count - pivot - 1);
}

int main(void)
{
	count_words();
	sort_by_count(table, table_size);
	printf("%d different words; \"%s\" appears %d times\n", table_size, table[0].word,
	       table[0].count);
	return 0;
}

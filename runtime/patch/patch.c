#include "patch/patch.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/mman.h>

#include "catalog/table.h"
#include "format/image.h"
#include "process/gate.h"
#include "process/run.h"
#include "system/kernel.h"

typedef uint64_t loose_word __attribute__((aligned(1), may_alias));

/* What stood at an address before its first change. */
struct original {
	struct table_entry entry;
	struct code_change undo;
	/* Tells that the address still holds our change, and not another module. */
	struct code_change latest;
	bool is_passage;
};

/* The pages that are writable for now. */
struct open_pages {
	uintptr_t start, size;
	bool must_close; /* The program does not keep it writable itself. */
};

static _Atomic bool was_refused;
static bool is_frozen;
PER_RECORDING(was_refused);
PER_RECORDING(is_frozen);

bool patch_is_refused(void)
{
	return atomic_load_explicit(&was_refused, memory_order_relaxed);
}

static struct original *original_at(const void *instruction)
{
	return table_find(instruction, TABLE_KEY(KEY_PATCH));
}

/* Every core sees a store within one cache line whole or not at all. Returns where a word starts
 * that covers all the bytes in which the change differs from `other`, or NULL. */
static uint8_t *word_covering(const struct code_change *change, const uint8_t *other)
{
	size_t first = 0, end = change->size;
	while (first + 1 < end && change->bytes[first] == other[first])
		first++;
	while (first + 1 < end && change->bytes[end - 1] == other[end - 1])
		end--;
	uint8_t *start = change->address + first;
	size_t room = CACHE_LINE - (uintptr_t)start % CACHE_LINE;
	if (end - first > room)
		return NULL;
	return room < sizeof(loose_word) ? start + room - sizeof(loose_word) : start;
}

bool patch_is_possible(const struct code_change *change)
{
	const struct original *original = original_at(change->address);
	return word_covering(change, change->address) &&
	       (!original || word_covering(change, original->undo.bytes));
}

/* The kernel adds zero to the word, which fails unless it could be written. */
static bool is_writable(uintptr_t page)
{
	return kernel_call(SYS_futex, &(int){0}, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
	                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static void pages_close(struct open_pages *pages)
{
	if (pages->must_close)
		kernel_call(SYS_mprotect, pages->start, pages->size, PROT_READ | PROT_EXEC);
	*pages = (struct open_pages){0};
}

/* The pages of these bytes must all have the same permissions. */
static bool pages_open(struct open_pages *pages, const void *address, size_t bytes)
{
	uintptr_t start = (uintptr_t)address & -run.page_bytes;
	uintptr_t size = (((uintptr_t)address + bytes - 1) | (run.page_bytes - 1)) + 1 - start;
	if (start == pages->start && size == pages->size)
		return true;
	pages_close(pages);
	if (is_frozen)
		return false;
	bool must_close = !is_writable(start);
	long refusal = must_close ? kernel_call(SYS_mprotect, start, size,
	                                        PROT_READ | PROT_WRITE | PROT_EXEC)
	                          : 0;
	if (refusal) {
		if (refusal != -ENOMEM)
			was_refused = true;
		return false;
	}
	*pages = (struct open_pages){start, size, must_close};
	return true;
}

/* Leaves in `change` the instruction that was there. */
static bool exchange(struct open_pages *pages, struct code_change *change)
{
	uint8_t *word = word_covering(change, change->address);
	if (!word || !pages_open(pages, word, sizeof(loose_word)))
		return false;
	struct code_change before = *change;
	memcpy(before.bytes, change->address, change->size);
	/* A swap, so that a debugger's breakpoint beside it is not written over. */
	loose_word old = *(volatile loose_word *)word, new;
	do {
		new = old;
		for (size_t i = 0; i < sizeof(new); i++)
			if ((size_t)(word + i - change->address) < change->size)
				((uint8_t *)&new)[i] = change->bytes[word + i - change->address];
	} while (!__atomic_compare_exchange_n((uint64_t *)word, (uint64_t *)&old, new, false,
	                                      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
	original_at(change->address)->latest = *change;
	*change = before;
	return true;
}

static bool is_in_place(const struct code_change *change)
{
	return memcmp(change->address, change->bytes, change->size) == 0;
}

static struct original *remember(const struct code_change *change)
{
	struct original *original = original_at(change->address);
	if (original && is_in_place(&original->latest))
		return original;
	if (!original) {
		if (!(original = lasting_memory(sizeof(*original))))
			return NULL;
		original->entry = (struct table_entry){.address = change->address,
		                                       .key = TABLE_KEY(KEY_PATCH)};
		table_add(&original->entry);
	}
	original->undo = *change;
	memcpy(original->undo.bytes, change->address, change->size);
	original->latest = original->undo;
	return original;
}

bool patch_expect(const struct code_change *change, bool is_passage)
{
	struct original *original = remember(change);
	if (original) {
		original->latest = *change;
		original->is_passage = is_passage;
	}
	return original;
}

void patch_prepare(void)
{
	kernel_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0);
}

/* Makes the other cores drop the instructions that they have fetched. Where the kernel refuses,
 * the interrupt with which it took the write permission back has done the same. */
static void finish(struct open_pages *pages)
{
	pages_close(pages);
	kernel_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0);
}

bool patch_apply(const struct code_change *changes, size_t count)
{
	if (!count)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!patch_is_possible(&changes[i]) || !remember(&changes[i]))
			return false;
	struct open_pages pages = {0};
	struct code_change replaced[count];
	size_t done = 0;
	while (done < count && (replaced[done] = changes[done], exchange(&pages, &replaced[done])))
		done++;
	bool applied = done == count;
	while (!applied && done)
		exchange(&pages, &replaced[--done]);
	finish(&pages);
	return applied;
}

/* How many of the changes lie in pages that follow one another. */
static size_t count_neighbours(const struct code_change *changes, size_t count)
{
	size_t found = 1;
	while (found < count &&
	       (size_t)(changes[found].address - changes[found - 1].address) < run.page_bytes)
		found++;
	return found;
}

bool patch_apply_idle(const struct code_change *changes, size_t count, bool are_passages)
{
	struct open_pages pages = {0};
	size_t done = 0;
	for (size_t open = 0; done < count && patch_expect(&changes[done], are_passages);
	     done++, open--) {
		const struct code_change *change = &changes[done];
		if (!open) {
			open = count_neighbours(change, count - done);
			const struct code_change *last = change + open - 1;
			if (!pages_open(&pages, change->address,
			                last->address + last->size - change->address))
				break;
		}
		memcpy(change->address, change->bytes, change->size);
	}
	finish(&pages);
	return done == count;
}

bool patch_find_undo(const void *instruction, struct code_change *change)
{
	const struct original *original = original_at(instruction);
	if (!original || is_in_place(&original->undo))
		return false;
	*change = original->undo;
	return true;
}

bool patch_undo_one(const void *instruction)
{
	struct code_change change;
	return !patch_find_undo(instruction, &change) || patch_apply(&change, 1);
}

struct change_search {
	const struct table_entry *next;
	uintptr_t readable_page;
};

/* The next change that is still in place. Under --off nothing tells that a module has gone. */
static const struct original *next_change(struct change_search *search)
{
	while (search->next) {
		const struct original *original = (const void *)search->next;
		uintptr_t page = (uintptr_t)original->entry.address & -run.page_bytes;
		search->next = search->next->older;
		if (original->entry.key != TABLE_KEY(KEY_PATCH) ||
		    (page != search->readable_page && !memory_is_readable(page)))
			continue;
		search->readable_page = page;
		if (is_in_place(&original->latest) && !is_in_place(&original->undo))
			return original;
	}
	return NULL;
}

bool patch_undo(uintptr_t start, uintptr_t end)
{
	struct open_pages pages = {0};
	bool undone = true, changed = false;
	struct change_search search = {.next = table_newest()};
	for (const struct original *original; (original = next_change(&search));) {
		struct code_change change = original->undo;
		if ((uintptr_t)change.address - start >= end - start || original->is_passage)
			continue;
		undone &= exchange(&pages, &change);
		changed = true;
	}
	if (changed)
		finish(&pages);
	return undone;
}

#ifdef CPU_HAS_STUBS
static struct attach_change describe_undo(const struct original *original)
{
	const struct code_change *undo = &original->undo;
	struct attach_change change = {.address = (uintptr_t)undo->address,
	                               .size = undo->size,
	                               .phase = ATTACH_PHASES - 1 -
	                                        patch_phase(undo->size, original->is_passage)};
	memcpy(change.before, undo->address, change.size);
	memcpy(change.after, undo->bytes, change.size);
	if (original->is_passage && undo->size == DETOUR_BYTES)
		change.moves[0] = (int32_t)(cpu_relative_target(undo->address + DETOUR_BYTES) -
		                            undo->address);
	return change;
}

const struct attach_changes *patch_leave_rest(void)
{
	is_frozen = true;
	was_refused = true;
	size_t room = 0;
	for (const struct table_entry *entry = table_newest(); entry; entry = entry->older)
		room += entry->key == TABLE_KEY(KEY_PATCH);
	struct attach_changes *rest =
	        memory_map(-1, 0, sizeof(*rest) + room * sizeof(*rest->items));
	if (!rest)
		return NULL;
	struct change_search search = {.next = table_newest()};
	for (const struct original *original; (original = next_change(&search));)
		rest->items[rest->count++] = describe_undo(original);
	return rest;
}
#endif

bool patch_write_unused(void *address, const void *code, size_t size)
{
	struct open_pages pages = {0};
	if (!pages_open(&pages, address, size))
		return false;
	memcpy(address, code, size);
	pages_close(&pages);
	return true;
}

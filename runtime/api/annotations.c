/* The functions behind instprof.h. */
#include <stddef.h>
#include <string.h>

#include "api/lock_note.h"
#include "format/settings.h"

#ifndef INSTPROF
#define INSTPROF
#endif
#include "include/instprof.h"

#define TAG_WORDS 32

_Static_assert(sizeof(struct instprof_zone) == sizeof(struct zone_source) &&
                       offsetof(struct instprof_zone, line) == offsetof(struct zone_source, line),
               "instprof.h repeats struct zone_source");
_Static_assert(sizeof(struct instprof_fiber) == sizeof(struct parked_frames),
               "instprof.h repeats struct parked_frames");

void instprof_zone_begin(const struct instprof_zone *zone)
{
	instprof_services()->zone_begin((const struct zone_source *)zone, __builtin_dwarf_cfa());
}

void instprof_zone_end(const struct instprof_zone *end)
{
	instprof_services()->zone_end((const struct zone_source *)end, __builtin_dwarf_cfa());
}

const struct instprof_zone *instprof_scope_begin(const struct instprof_zone *zone)
{
	instprof_services()->zone_begin((const struct zone_source *)zone, __builtin_dwarf_cfa());
	return zone;
}

void instprof_scope_end(const struct instprof_zone *const *zone)
{
	instprof_services()->zone_end((const struct zone_source *)*zone, __builtin_dwarf_cfa());
}

static void note(unsigned kind, const uint64_t *words, unsigned count)
{
	const struct instprof_services *services = instprof_services();
	if (!services->quick_note(kind, words, count) && !services->paused())
		services->note(kind, words, count);
}

void instprof_tag(const char *text)
{
	uint64_t words[TAG_WORDS];
	if (!text)
		return;
	size_t length = strnlen(text, sizeof(words) - 1);
	/* Cut between characters, not inside one. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	size_t last = length / sizeof(*words);
	words[last] = 0;
	memcpy(words, text, length);
	note(NOTE_TAG, words, (unsigned)last + 1);
}

void instprof_size(uint64_t size)
{
	note(NOTE_SIZE, &size, 1);
}

void instprof_pause(void)
{
	instprof_services()->set_paused(true);
}

void instprof_resume(void)
{
	instprof_services()->set_paused(false);
}

void instprof_fiber_park(struct instprof_fiber *fiber)
{
	instprof_services()->park((struct parked_frames *)fiber);
}

void instprof_fiber_resume(struct instprof_fiber *fiber)
{
	instprof_services()->unpark((struct parked_frames *)fiber);
}

static void mark_lock(enum lock_action action, const volatile void *address, const void *site)
{
	const struct instprof_services *services = instprof_services();
	struct lock_use use = {services, LOCK_CUSTOM, address, site};
	if (!(services->settings() & SETTING_LOCKS))
		return;
	if (action == LOCK_WAITING)
		lock_note_wait(use, LOCK_NO_TIMEOUT, NULL);
	else
		lock_note(use, action);
}

void instprof_lock_waiting(const volatile void *lock)
{
	mark_lock(LOCK_WAITING, lock, __builtin_return_address(0));
}

void instprof_lock_acquired(const volatile void *lock)
{
	mark_lock(LOCK_ACQUIRED, lock, __builtin_return_address(0));
}

void instprof_lock_gave_up(const volatile void *lock)
{
	mark_lock(LOCK_TIMED_OUT, lock, __builtin_return_address(0));
}

void instprof_lock_releasing(const volatile void *lock)
{
	mark_lock(LOCK_RELEASING, lock, __builtin_return_address(0));
}

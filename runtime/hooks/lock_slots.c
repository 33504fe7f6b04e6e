#include "hooks/lock_slots.h"

#define USES_BETWEEN_EMPTYINGS 4096

THREAD_LOCAL struct lock_slots lock_slots;

static void empty_slots(void)
{
	lock_slots = (struct lock_slots){.uses_left = USES_BETWEEN_EMPTYINGS};
}

/* A child's events are read apart from its parent's. */
static __attribute__((constructor)) void empty_slots_on_fork(void)
{
	pthread_atfork(NULL, NULL, empty_slots);
}

void lock_slot_fill(const struct lock_use *use, enum lock_action action)
{
	uint64_t subject = lock_subject(action, use->kind, (uintptr_t)use->address);
	uint64_t words[] = {subject, lock_name_for(*use, use->address)};
	if (!lock_slots.uses_left)
		empty_slots();
	if (lock_note_write(use->services, NOTE_LOCK_TO_SLOT, words, LOCK_WORD_NAME + 1))
		lock_slots.subjects[lock_slot_of(subject)] = subject;
	else
		lock_slots_expire();
}

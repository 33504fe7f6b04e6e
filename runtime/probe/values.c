#include "probe/values.h"

#include <string.h>
#include <sys/uio.h>

#include "process/image.h"
#include "process/run.h"
#include "system/kernel.h"
#include "system/libc.h"
#include "thread/gaps.h"

#ifdef CPU_HAS_STUBS
enum {
	LEAST_DISK_WAIT_NS = 5000
};

struct capture {
	const uint64_t *saved; /* Registers lie below it. */
	uintptr_t return_slot;
	uintptr_t readable_page, constants, constants_size;
	bool has_asked_kernel;
	unsigned count;
	uint64_t words[NOTE_MAX_WORDS];
};

static size_t copy_plainly(char *to, uintptr_t from, size_t size, bool stops_at_null)
{
	size_t length = stops_at_null ? strnlen((const char *)from, size) : size;
	memcpy(to, (const char *)from, length += length < size);
	return length;
}

/* Another thread could unmap the page between a check and a copy, so the kernel copies. That costs
 * four times as much. Negative where it is forbidden. */
static long copy_by_kernel(char *to, uintptr_t from, size_t size, bool stops_at_null)
{
	struct iovec ours = {to, size}, theirs = {(void *)from, size};
	long copied = kernel_call(SYS_process_vm_readv, self.recorder->thread.tid, &ours, 1,
	                          &theirs, 1, 0);
	if (copied <= 0)
		return copied == -EFAULT ? 0 : copied;
	size_t length = stops_at_null ? strnlen(to, copied) : (size_t)copied;
	return (long)(length + (length < (size_t)copied));
}

/* The kernel's answer is not kept for the next probe: the program may unmap the page meanwhile. */
static size_t copy_within_page(struct capture *capture, char *to, uintptr_t from, size_t size,
                               bool stops_at_null)
{
	uintptr_t page = from & -run.page_bytes, in_constants = from - capture->constants;
	if (page != capture->readable_page && in_constants >= capture->constants_size) {
		capture->has_asked_kernel = true;
		long copied = libc_may_have_threads()
		                      ? copy_by_kernel(to, from, size, stops_at_null)
		                      : -1;
		if (copied >= 0)
			return copied;
		if (!memory_is_readable(page))
			return 0;
		capture->readable_page = page;
	}
	return copy_plainly(to, from, size, stops_at_null);
}

/* Returns how many it has copied. */
static size_t copy_readable(struct capture *capture, char *to, uintptr_t from, size_t size,
                            bool stops_at_null)
{
	size_t done = 0;
	while (done < size) {
		size_t room = run.page_bytes - ((from + done) & (run.page_bytes - 1));
		size_t part =
		        copy_within_page(capture, to + done, from + done,
		                         room < size - done ? room : size - done, stops_at_null);
		done += part;
		if (!part || (stops_at_null && !to[done - 1]))
			break;
	}
	return done;
}

static bool take_bytes(struct capture *capture, uintptr_t address, size_t size)
{
	uint64_t *words = capture->words + capture->count;
	for (unsigned i = 0; i < words_for(size); i++)
		words[i] = 0;
	capture->count += words_for(size);
	return copy_readable(capture, (char *)words, address, size, false) == size;
}

/* Each later text keeps room for a word of its own. */
static void take_text(struct capture *capture, const struct recipe_step *step, unsigned later_texts)
{
	const uint64_t *kept = capture->words + 1;
	uint64_t *header = capture->words + capture->count++, address = kept[step->source];
	if (step->size && kept[step->size - 1] % 2 == 0) {
		*header = TEXT_IS_UNREADABLE;
		return;
	}
	size_t room = (NOTE_MAX_WORDS - capture->count - 2 * later_texts) * sizeof(uint64_t);
	room = room < RECIPE_MAX_TEXT_BYTES ? room : RECIPE_MAX_TEXT_BYTES;
	bool is_counted = step->offset != RECIPE_NO_WORD;
	size_t wanted = is_counted && kept[step->offset] < room ? kept[step->offset] : room;
	char *text = (char *)(header + 1);
	size_t length = copy_readable(capture, text, address, wanted, !is_counted);
	if (is_counted ? length == kept[step->offset] : length && !text[length - 1])
		*header = length -= !is_counted;
	else if (length == wanted)
		*header = length | TEXT_IS_CUT;
	else
		*header = (length = 0) | (address ? TEXT_IS_UNREADABLE : TEXT_IS_NULL);
	for (size_t i = length; i % sizeof(uint64_t); i++)
		text[i] = '\0';
	capture->count += words_for(length);
}

static void follow_steps(struct capture *capture, const struct recipe_step *steps,
                         struct recipe_part part)
{
	capture->count = 1;
	capture->has_asked_kernel = false;
	capture->readable_page = capture->return_slot & -run.page_bytes;
	const struct recipe_step *end = steps + part.step_count;
	for (const struct recipe_step *step = steps; step < end; step++) {
		uint64_t *word = capture->words + capture->count;
		if (step->operation == STEP_REGISTER) {
			*word = step->source < REGISTER_XMM0
			                ? capture->saved[-1 - step->source]
			                : cpu_vector_register(step->source - REGISTER_XMM0);
			capture->count++;
		} else if (step->operation == STEP_STACK) {
			take_bytes(capture, capture->return_slot + sizeof(void *) + step->offset,
			           step->size);
		} else if (step->operation == STEP_FOLLOW) {
			capture->count++;
			*word = take_bytes(capture, capture->words[1 + step->source], step->size);
		}
	}
	for (const struct recipe_step *step = steps; step < end; step++)
		if (step->operation == STEP_TEXT)
			take_text(capture, step, --part.text_count);
}

static bool has_waited_for_page(const struct capture *capture)
{
	return capture->has_asked_kernel &&
	       run_ticks() - capture->words[0] > ns_to_ticks(LEAST_DISK_WAIT_NS) &&
	       account_has_new_major_fault();
}

/* Apart, so that other probes do not need its stack. */
static NEVER_INLINE bool commit_with(uint64_t cursor, struct event *event, unsigned kind,
                                     const struct frame *frame, const uint64_t *saved)
{
	const struct function *function = frame->site->function;
	const struct recipe *recipe = function->recipe;
	struct capture capture;
	capture.words[0] = run_ticks();
	if (kind == NOTE_ARGUMENTS && event_end_gap(event, capture.words[0]))
		return false;
	capture.saved = saved;
	capture.return_slot = frame->stack;
	capture.constants = (uintptr_t)function->entry.address + recipe->constants_offset;
	capture.constants_size = recipe->constants_size;
	if (kind == NOTE_ARGUMENTS)
		follow_steps(&capture, recipe_steps(recipe),
		             saved ? recipe->arguments : (struct recipe_part){0});
	else
		follow_steps(&capture, recipe_steps(recipe) + recipe->arguments.step_count,
		             recipe->result);
	event->prelude_code = note_code(kind, capture.count);
	event->prelude = capture.words;
	/* The program would have waited for that page itself, after this event. */
	event->is_backdated = has_waited_for_page(&capture);
	bool is_committed = event_commit(cursor, event);
	event->is_backdated = false;
	event->prelude_code = 0;
	event->prelude = NULL;
	return is_committed;
}

bool values_enter(uint64_t cursor, struct event *event)
{
	const struct site *site = event->frames->site;
	const void *probe = site->entry.address;
	bool is_detour = site->kind == SITE_DETOUR;
	return self.idle ? event_commit(cursor, event)
	                 : commit_with(cursor, event, NOTE_ARGUMENTS, event->frames,
	                               site_is_late(site)
	                                       ? NULL
	                                       : cpu_saved_registers(probe, event->frames->stack,
	                                                             is_detour));
}

bool values_exit(uint64_t cursor, struct event *event, const void *probe, uintptr_t probe_stack)
{
	const struct frame *frame = &self.frames[cursor_depth(cursor)];
	const struct function *function = frame->site->function;
	/* A tail call leaves before there is a result. */
	bool has_result =
	        function->is_library
	                ? trampoline_entry(frame->site->entry.address)->flags & ENTRY_SEES_RESULT
	                : cpu_is_return(probe);
	return self.idle || !has_result || !function->recipe->result.step_count
	               ? event_commit(cursor, event)
	               : commit_with(
	                         cursor, event, NOTE_RESULT, frame,
	                         cpu_saved_registers(probe, probe_stack, trampolines_at(probe)));
}
#else
bool values_enter(uint64_t cursor, struct event *event)
{
	return event_commit(cursor, event);
}

bool values_exit(uint64_t cursor, struct event *event, const void *probe, uintptr_t probe_stack)
{
	(void)probe, (void)probe_stack;
	return event_commit(cursor, event);
}
#endif

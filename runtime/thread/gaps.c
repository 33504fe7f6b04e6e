#include "thread/gaps.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "process/image.h"
#include "system/kernel.h"
#include "thread/recorder.h"

enum {
	/* Two clocks that are read in turn differ by less without any switch. */
	LEAST_WAIT_NS = 2000,
	/* A turn of the scheduler, until the thread has measured its own. */
	FIRST_FORCED_NS = 3000000,
	NAME_EVERY_NS = 1000000,
	MAX_RECHECKS = 2,
	/* In lengths of the shortest gap: about 20 ms. */
	OBSERVE_EVERY_GAPS = 512,
	/* However many threads there are, observing them takes one part in this of a core. */
	OBSERVE_SHARE = 500,
};

uint64_t thread_cpu_ns(uint32_t tid)
{
	struct timespec spent = {0};
	kernel_call(SYS_clock_gettime, thread_cpu_clock(tid), &spent);
	return spent.tv_sec * NS_PER_SECOND + spent.tv_nsec;
}

void thread_name(char name[16])
{
	kernel_call(SYS_prctl, PR_GET_NAME, name);
}

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static bool is_long(uint64_t from_ticks, uint64_t to_ticks)
{
	return (int64_t)(to_ticks - from_ticks) >= (int64_t)run.launch.page->usual_gap_ticks;
}

/* The thread may have been preempted since it read `ticks`. That wait belongs to the next check. */
static uint64_t wall_ns_at(uint64_t ticks)
{
	uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC);
	if (!is_long(ticks, run_ticks()))
		return wall_ns;
	struct clock_pair later = clock_pair_read(run.clock);
	return later.monotonic_ns - ticks_to_ns(later.ticks - ticks);
}

/* Returns the time off the CPU between the last check and `now`. */
static uint64_t check_clocks(struct time_account *account, uint64_t now)
{
	uint64_t wall_ns = wall_ns_at(now), cpu_ns = thread_cpu_ns(0);
	int64_t off = (wall_ns - account->wall_ns) - (cpu_ns - account->cpu_ns);
	account->wall_ns = wall_ns;
	account->cpu_ns = cpu_ns;
	account->checked_ticks = now;
	return off >= LEAST_WAIT_NS ? off : 0;
}

/* Returns how much of the time off the CPU since the last look was spent ready to run. Only /proc
 * could split a mix of both kinds exactly, and a probe opens no file. */
static uint64_t look_at_switches(struct switches *switches, uint64_t off_ns)
{
	struct rusage usage = {0};
	if (kernel_call(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
		return 0;
	uint64_t forced = usage.ru_nivcsw - switches->forced;
	bool blocked = (uint64_t)usage.ru_nvcsw != switches->voluntary;
	switches->forced = usage.ru_nivcsw;
	switches->voluntary = usage.ru_nvcsw;
	if (blocked)
		return least(off_ns, forced * switches->usual_forced_ns);
	if (forced)
		switches->usual_forced_ns = (3 * switches->usual_forced_ns + off_ns / forced) / 4;
	/* Time that is lost without a switch went to a hypervisor, unless the kernel counts none.
	 */
	return switches->forced || switches->voluntary ? off_ns : 0;
}

/* Charges the time off the CPU since the last check to the stretch that ends now, if it is long. */
static void account_stretch(struct time_account *account, uint64_t now)
{
	/* A child of vfork has a CPU clock of its own. */
	if (!is_long(account->checked_ticks, now) || self.recorder->vfork.active)
		return;
	uint64_t start = self.last_ticks ? self.last_ticks : account->since_ticks;
	uint64_t off_ns = check_clocks(account, now);
	if (!off_ns)
		return;
	uint64_t preempted_ns = look_at_switches(&account->switches, off_ns);
	if (is_long(start, now)) {
		off_ns = least(off_ns, ticks_to_ns(now - start));
		account->unreported.off_cpu_ns += off_ns;
		account->unreported.preempted_ns += least(preempted_ns, off_ns);
	}
}

/* Ends the runtime's own work, and returns when. Reading the CPU clock is where the scheduler often
 * finds a turn used up, and the wait that follows must not pass to the program's next stretch. */
static uint64_t account_overhead(struct time_account *account, uint64_t begin_ticks)
{
	uint64_t now = run_ticks();
	for (int i = 0; i <= MAX_RECHECKS && is_long(begin_ticks, now) &&
	                is_long(account->checked_ticks, now) && !self.recorder->vfork.active;
	     i++) {
		uint64_t off_ns = check_clocks(account, now);
		if (off_ns)
			look_at_switches(&account->switches, off_ns);
		account->unreported.overhead_off_cpu_ns += off_ns;
		now = run_ticks();
	}
	account->unreported.overhead_ticks += now - begin_ticks;
	return account->since_ticks = now;
}

void threads_observe(uint64_t quiet_ticks)
{
	for (struct recorder *recorder = recorders_first(); recorder; recorder = recorder->next) {
		struct lane *lane = recorder->writer.lane;
		if (!lane || recorder->epoch != own_image.epoch || !lane->tid ||
		    lane->checked_ticks > quiet_ticks)
			continue;
		uint64_t now = run_ticks(), cpu_ns = thread_cpu_ns(lane->tid);
		if (cpu_ns) {
			lane->observed_cpu_ns = cpu_ns;
			lane->observed_ticks = now;
		}
	}
}

/* A process that is killed leaves no later figures, so they are kept up as it runs. */
static void prepare_for_sudden_end(uint64_t now)
{
	static _Atomic uint64_t refined_age, next_observation;
	PER_RECORDING(refined_age);
	PER_RECORDING(next_observation);
	uint64_t age = now - own_image.start.ticks;
	if (age / 2 > refined_age || age < refined_age / 2) {
		refined_age = age;
		image_refine_clock(clock_pair_read(run.clock));
	}

	if (run.flags & SETTING_COLLECTOR || now < next_observation || self.recorder->vfork.active)
		return;
	uint64_t period = OBSERVE_EVERY_GAPS * run.launch.page->usual_gap_ticks;
	next_observation = now + period;
	uint64_t cpu_ns = thread_cpu_ns(0);
	threads_observe(now - period / 2);
	uint64_t spent_ns = thread_cpu_ns(0) - cpu_ns;
	next_observation =
	        now + period * (1 + spent_ns * OBSERVE_SHARE / (ticks_to_ns(period) + 1));
}

static unsigned note_name(struct gap *gap, uint64_t now, uint64_t *words)
{
	struct time_account *account = &gap->account;
	uint64_t name[2] = {0}, known[2];
	__builtin_memcpy(known, self.recorder->thread.name, sizeof(known));
	__builtin_memcpy(gap->name, known, sizeof(known));
	/* Always after the runtime's own work and at the thread's end; otherwise now and then. */
	if (self.last_ticks && account->wall_ns < account->next_name_ns)
		return 0;
	account->next_name_ns = account->wall_ns + NAME_EVERY_NS;
	thread_name((char *)name);
	if (name[0] == known[0] && name[1] == known[1])
		return 0;
	__builtin_memcpy(gap->name, name, sizeof(name));
	__builtin_memset(self.recorder->writer.lane->observed_name, 0, sizeof(name));
	words[0] = event_make(now, note_code(NOTE_THREAD_NAME, 2));
	words[1] = name[0];
	words[2] = name[1];
	return 3;
}

unsigned gap_measure(struct gap *gap, uint64_t now, uint64_t *words)
{
	struct time_account *account = &gap->account;
	struct gap_note *note = &account->unreported;
	*account = self.recorder->account;
	account_stretch(account, now);
	unsigned count = note_name(gap, now, words);
	prepare_for_sudden_end(now);

	/* What the shelter did before its first event is the runtime's work too. */
	bool is_sheltered = self.whereabouts == IN_SHELTER && !self.last_ticks;
	note->ticks = gap->end_ticks =
	        account_overhead(account, is_sheltered ? account->since_ticks : now);
	words[count++] = event_make(gap->end_ticks, note_code(NOTE_GAP, NOTE_WORDS(*note)));
	__builtin_memcpy(words + count, note, sizeof(*note));
	*note = (struct gap_note){0};
	return count + NOTE_WORDS(*note);
}

void gap_reported(const struct gap *gap)
{
	struct recorder *recorder = self.recorder;
	struct lane *lane = recorder->writer.lane;
	const struct time_account *account = &gap->account;
	recorder->account = *account;
	__builtin_memcpy(recorder->thread.name, gap->name, sizeof(gap->name));
	/* A signal handler may have reported a later check meanwhile. */
	if (account->checked_ticks <= lane->checked_ticks)
		return;
	lane->total_cpu_ns += account->cpu_ns - lane->checked_cpu_ns;
	lane->total_ticks += account->checked_ticks - lane->checked_ticks;
	lane->checked_cpu_ns = account->cpu_ns;
	lane->checked_ticks = account->checked_ticks;
}

uint64_t overhead_begin(void)
{
	uint64_t now = run_ticks();
	if (self.recorder && own_image.header)
		account_stretch(&self.recorder->account, now);
	/* Events that the runtime writes meanwhile follow a gap of their own. */
	if (self.recorder)
		self.recorder->account.since_ticks = now;
	self.last_ticks = 0;
	return now;
}

void overhead_end(uint64_t begin_ticks)
{
	if (!self.recorder)
		return;
	account_overhead(&self.recorder->account, self.last_ticks ? self.last_ticks : begin_ticks);
	self.last_ticks = 0;
	if (self.recorder->writer.lane && run.flags & SETTING_COLLECTOR) {
		uint32_t processor = UINT32_MAX;
		kernel_call(SYS_getcpu, &processor);
		self.recorder->writer.lane->processor = processor + 1;
	}
}

bool account_has_new_major_fault(void)
{
	struct time_account *account = &self.recorder->account;
	struct rusage usage = {0};
	kernel_call(SYS_getrusage, RUSAGE_THREAD, &usage);
	bool is_new = (uint64_t)usage.ru_majflt != account->major_faults;
	account->major_faults = usage.ru_majflt;
	return is_new;
}

void account_open(void)
{
	struct time_account *account = &self.recorder->account;
	self.last_ticks = run_ticks();
	*account = (struct time_account){.since_ticks = self.last_ticks};
	check_clocks(account, self.last_ticks);
	look_at_switches(&account->switches, 0);
	account->switches.usual_forced_ns = FIRST_FORCED_NS;
	if (self.recorder->writer.lane)
		self.recorder->writer.lane->observed_name[0] = 0;
}

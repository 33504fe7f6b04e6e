#include "process/image.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "process/ring_dir.h"
#include "system/kernel.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

struct own_image own_image;
PER_RECORDING(own_image);

static size_t whole_pages(size_t bytes)
{
	return (bytes + run.page_bytes - 1) / run.page_bytes * run.page_bytes;
}

static void count_bytes(size_t bytes)
{
	launch_count_image_bytes(run.launch.page, own_image.stem.text, bytes);
}

struct extent *image_map_extent(enum extent_kind kind, size_t size, size_t backed, uint64_t *offset)
{
	size = whole_pages(size);
	*offset = own_image.header->extents_end;
	AUTO_CLOSE int fd = file_open(own_image.file.text, O_RDWR);
	if (fd < 0 || system_call(SYS_ftruncate, fd, *offset + size) != 0 ||
	    !file_reserve(fd, *offset, whole_pages(backed)))
		return NULL;
	struct extent *extent = memory_map(fd, *offset, size);
	if (!extent)
		return NULL;
	/* A fault would otherwise read ahead, and so zero, pages that may never be used. */
	system_call(SYS_madvise, extent, size, MADV_RANDOM);
	*extent = (struct extent){EXTENT_MAGIC, kind, size};
	count_bytes(whole_pages(backed));
	return extent;
}

void image_add_extent(const struct extent *extent)
{
	/* Without the release, a collector could see the extent before its header. */
	atomic_fetch_add_explicit(&own_image.header->extents_end, extent->size,
	                          memory_order_release);
}

bool image_back(struct extent *extent, uint64_t offset, size_t from, size_t to)
{
	AUTO_CLOSE int fd = file_open(own_image.file.text, O_RDWR);
	if (fd >= 0 && !file_reserve(fd, offset + from, to - from))
		return false;
	count_bytes(to - from);
	/* Takes the page faults now, where they are not the program's time. It needs no descriptor,
	 * and fails where a store would raise SIGBUS. */
	int cause = errno;
	long failed =
	        system_call(SYS_madvise, (char *)extent + from, to - from, MADV_POPULATE_WRITE);
	errno = cause;
	return fd >= 0 || !failed;
}

/* The lock belongs to the open file, which a mapping keeps open without a descriptor. It goes when
 * this image does, since children do not inherit that mapping. */
static void hold_life_lock(void)
{
	AUTO_CLOSE int fd = file_open(own_image.file.text, O_RDWR);
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	if (fd < 0 || system_call(SYS_fcntl, fd, F_OFD_SETLK, &lock) != 0)
		return;
	own_image.life_lock = memory_keep(memory_map(fd, 0, run.page_bytes));
	if (own_image.life_lock)
		system_call(SYS_madvise, own_image.life_lock, run.page_bytes, MADV_DONTFORK);
}

static struct image_header *map_new_file(void)
{
	AUTO_CLOSE int fd = file_open(own_image.file.text, O_RDWR | O_CREAT | O_EXCL);
	if (fd < 0)
		return NULL;
	hold_life_lock();
	/* Children inherit this one with the header's mapping: see image_awaits_children(). */
	if (run.flags & SETTING_SUMMARY)
		kernel_call(SYS_flock, fd, LOCK_SH | LOCK_NB);
	return file_reserve(fd, 0, run.page_bytes) ? memory_map(fd, 0, run.page_bytes) : NULL;
}

static void let_go_of_parent(void)
{
	memory_unmap(own_image.parent_header, run.page_bytes);
	own_image.parent_header = NULL;
}

/* The parent's lock goes only once the collector can see whose child this is. */
static void hold_on_to_parent(void)
{
	own_image.parent_header = own_image.header ?: own_image.parent_header;
	own_image.header = own_image.life_lock = NULL;
}

void image_forget(void)
{
	hold_on_to_parent();
	let_go_of_parent();
	own_image.is_put_off = false;
}

void image_put_off(void)
{
	hold_on_to_parent();
	own_image.is_put_off = true;
}

bool image_create(void)
{
	uint64_t nonce = nonce_make();
	id_make(own_image.id, nonce);
	path_set(&own_image.stem, run.profile.text, "/", own_image.id, NULL);
	hold_on_to_parent();
	own_image.start = clock_pair_read(run.clock);
	if (!ring_dir_choose(&own_image.file)) {
		let_go_of_parent();
		return false;
	}
	struct image_header *header = own_image.header = map_new_file();
	if (!header) {
		image_abandon();
		return false;
	}
	count_bytes(run.page_bytes);
	header->version = FORMAT_VERSION;
	header->nonce = nonce;
	header->extents_end = header->first_extent = run.page_bytes;
	return true;
}

void image_publish(void)
{
	image_refine_clock(clock_pair_read(run.clock));
	atomic_thread_fence(memory_order_release);
	own_image.header->magic = IMAGE_MAGIC;
	launch_list_image(&run.launch, run.profile.text, own_image.id);
	let_go_of_parent();
}

void image_abandon(void)
{
	int cause = errno;
	file_remove(own_image.file.text);
	own_image.header = NULL;
	let_go_of_parent();
	errno = cause;
}

/* Private zeroes take the mapping's place: a probe that was interrupted by a handler that forked
 * goes on with its old addresses. */
void image_disown(struct extent *extent)
{
	if (extent)
		system_call(SYS_mmap, extent, extent->size, PROT_READ | PROT_WRITE,
		            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void image_refine_clock(struct clock_pair now)
{
	uint64_t ticks = now.ticks - own_image.start.ticks;
	uint64_t ns = now.monotonic_ns - own_image.start.monotonic_ns;
	for (; (ns | ticks) >> 32; ns >>= 1)
		ticks >>= 1;
	if (!own_image.header || !ticks || !ns)
		return;
	atomic_store_explicit(&own_image.header->tick_scale, (ns << 32) / ticks,
	                      memory_order_relaxed);
	atomic_store_explicit(&own_image.ns_per_tick, (ns << 32) / ticks, memory_order_relaxed);
	atomic_store_explicit(&own_image.ticks_per_ns, (ticks << 32) / ns, memory_order_relaxed);
}

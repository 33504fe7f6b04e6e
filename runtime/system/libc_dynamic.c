/* Finds libc's own definitions in a dynamically linked process. */
#include <stdatomic.h>

#include "system/definitions.h"
#include "system/libc.h"

const struct libc *libc(void)
{
	static struct libc found;
	static _Atomic bool is_found;
	/* Pairs with the store below. Callers that race write the same values. */
	if (likely(is_found))
		return &found;
	found.iterate_objects = definition_in_libc("dl_iterate_phdr").address;
	found.on_exit = definition_in_libc("on_exit").address;
	found.on_fork = definition_in_libc("__register_atfork").address;
	found.thread_self = definition_in_libc("pthread_self").address;
	found.save_jump = definition_in_libc("_setjmp").address;
	found.key_create = definition_in_libc("pthread_key_create").address;
	found.key_set = definition_in_libc("pthread_setspecific").address;
	found.is_single_threaded = definition_in_libc("__libc_single_threaded").address;
	found.describe_error = definition_in_libc("strerrordesc_np").address;
	found.find_object = definition_in_libc("_dl_find_object").address;
	found.sequence_offset = definition_in_libc("__rseq_offset").address;
	found.sequence_size = definition_in_libc("__rseq_size").address;
	is_found = true;
	return &found;
}

const void *libc_binding(const ElfW(Dyn) * caller, const char *name)
{
	void *found;
	definitions_for(caller, &name, 1, &found);
	return found;
}

const void *libc_lasting_binding(const char *name)
{
	return definition_before_loader(name);
}

/* Owns the symbolizer's entries, so that each module and function exists once. */
#include "symbols/tables.h"

#include "symbols/binary.h"
#include "util/cleanup.h"

struct module_entry *tables_module(struct symbolizer *symbolizer, const char *path,
                                   const char *build_id, const char *key)
{
	/* The name counts because reports show it, and copies of one plug-in are several modules.
	 * The folder does not: ranks on several hosts may each run their own copy. */
	CLEANUP(free_cleanup)
	char *identity = xasprintf("%s/%s", *key ? key : build_id,
	                           *build_id || *key ? basename(path) : path);
	struct module_entry *entry;
	HASH_FIND_STR(symbolizer->modules_by_identity, identity, entry);
	if (entry)
		return entry;

	entry = xcalloc(1, sizeof(*entry));
	entry->module.path = xstrdup(path);
	entry->module.name = basename(entry->module.path);
	entry->module.build_id = xstrdup(build_id);
	entry->module.key = xstrdup(key);
	entry->facts.rules = xstrdup("");
	entry->index = (uint32_t)symbolizer->modules.count;
	entry->identity = TAKE(identity);
	*ARRAY_PUSH(symbolizer->modules) = entry;
	HASH_ADD_KEYPTR(hh, symbolizer->modules_by_identity, entry->identity,
	                strlen(entry->identity), entry);
	return entry;
}

void tables_set_facts(struct module_entry *entry, struct symbol_module_facts facts)
{
	if (entry->facts.known)
		return;
	free((void *)entry->facts.rules);
	entry->facts = facts;
	entry->facts.rules = xstrdup(facts.rules);
	entry->rules = filter_create();
	/* The wrapper has checked these rules. In a damaged binary the sound ones still apply. */
	struct error ignored;
	filter_add_text(entry->rules, facts.rules, strlen(facts.rules), "", &ignored);
}

const struct function_entry *tables_find_function(const struct symbolizer *symbolizer,
                                                  struct function_key key)
{
	struct function_entry *entry;
	HASH_FIND(hh, symbolizer->functions, &key, sizeof(key), entry);
	return entry;
}

static struct filter_subject subject_of(const struct symbol_function *function)
{
	return (struct filter_subject){.name = function->name,
	                               .signature = function->signature,
	                               .symbol = function->symbol,
	                               .file = function->file};
}

static char *copy_optional(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

const struct function_entry *tables_function(struct symbolizer *symbolizer,
                                             const struct symbol_function *function)
{
	struct module_entry *module = module_entry_of(function->module);
	struct function_key key = {module->index, function->start};
	const struct function_entry *old = tables_find_function(symbolizer, key);
	if (old)
		return old;

	struct function_entry *entry = xcalloc(1, sizeof(*entry));
	entry->key = key;
	entry->function = *function;
	entry->function.name = xstrdup(function->name);
	entry->function.signature = xstrdup(function->signature);
	entry->function.symbol = xstrdup(function->symbol);
	entry->function.file = copy_optional(function->file);
	struct filter_subject subject = subject_of(function);
	entry->function.excluded = filter_excludes(module->rules, &subject);
	HASH_ADD(hh, symbolizer->functions, key, sizeof(key), entry);
	return entry;
}

const struct answer *tables_find_answer(const struct symbolizer *symbolizer, struct answer_key key)
{
	struct answer *answer;
	HASH_FIND(hh, symbolizer->answers, &key, sizeof(key), answer);
	return answer;
}

const struct answer *tables_add_answer(struct symbolizer *symbolizer, const struct answer *answer)
{
	struct answer *copy = xcalloc(1, sizeof(*copy));
	*copy = *answer;
	copy->text = copy_optional(answer->text);
	HASH_ADD(hh, symbolizer->answers, key, sizeof(copy->key), copy);
	return copy;
}

void tables_warn(struct symbolizer *symbolizer, const char *code, char *message_to_own)
{
	*ARRAY_PUSH(symbolizer->warnings) = (struct symbol_warning){code, message_to_own};
}

void tables_check_rules(struct symbolizer *symbolizer)
{
	/* One build gives its rules to all of its modules, so a match in any of them counts. Path
	 * rules are left alone: the compiler may have applied them already. */
	CLEANUP(filter_cleanup) struct filter *unused = filter_create();
	enum rule_kind kind;
	for (size_t i = 0; i < symbolizer->modules.count; i++) {
		const struct filter *rules = symbolizer->modules.items[i]->rules;
		const char *pattern;
		struct error ignored;
		for (size_t cursor = 0; (pattern = filter_next_unmatched(rules, &cursor, &kind));) {
			if (kind == RULE_EXCLUDE)
				filter_add(unused, kind, pattern, &ignored);
		}
	}
	for (const struct function_entry *at = symbolizer->functions; at; at = at->hh.next) {
		struct filter_subject subject = subject_of(&at->function);
		filter_excludes(unused, &subject);
	}

	free(TAKE(symbolizer->unmatched_rules));
	size_t cursor = 0;
	const char *first = filter_next_unmatched(unused, &cursor, &kind);
	size_t others = 0;
	while (filter_next_unmatched(unused, &cursor, &kind))
		others++;
	if (first && others)
		symbolizer->unmatched_rules =
		        xasprintf("'%s' and %zu more of the patterns excluded at build time match "
		                  "no function that ran",
		                  first, others);
	else if (first)
		symbolizer->unmatched_rules = xasprintf(
		        "'%s', excluded at build time, matches no function that ran", first);
}

static void free_module(struct module_entry *entry)
{
	binary_close(entry->binary);
	filter_destroy(entry->rules);
	free((void *)entry->module.path);
	free((void *)entry->module.build_id);
	free((void *)entry->module.key);
	free((void *)entry->facts.rules);
	free(entry->identity);
	free(entry);
}

void tables_clear(struct symbolizer *symbolizer)
{
	struct answer *answer = symbolizer->answers;
	struct function_entry *entry = symbolizer->functions;
	HASH_CLEAR(hh, symbolizer->answers);
	HASH_CLEAR(hh, symbolizer->functions);
	HASH_CLEAR(hh, symbolizer->modules_by_identity);
	for (struct answer *next; answer; answer = next) {
		next = answer->hh.next;
		free(answer->text);
		free(answer);
	}
	for (struct function_entry *next; entry; entry = next) {
		next = entry->hh.next;
		free((void *)entry->function.name);
		free((void *)entry->function.signature);
		free((void *)entry->function.symbol);
		free((void *)entry->function.file);
		free(entry);
	}
	for (size_t i = 0; i < symbolizer->modules.count; i++)
		free_module(symbolizer->modules.items[i]);
	for (size_t i = 0; i < symbolizer->warnings.count; i++)
		free((void *)symbolizer->warnings.items[i].message);
	free(symbolizer->modules.items);
	free(symbolizer->warnings.items);
	free(symbolizer->unmatched_rules);
	*symbolizer = (struct symbolizer){.directory = symbolizer->directory};
}

/* Recognises calls to the entry hooks in x86-64 and AArch64 code. Private to this folder. */
#pragma once
#include "symbols/binary.h"
#include "symbols/probe_survey.h"

struct hook_use {
	uint64_t address;
	uint32_t section; /* Only in an object file. */
	enum probe_kind kind;
};

typedef ARRAY(struct hook_use) hook_uses;

struct probe_calls {
	const struct binary *binary;
	hook_uses definitions;
	/* The hooks' slots in the GOT; in an object file, the instructions that name a hook. */
	hook_uses relocations;
};

/* PROBE_KINDS for any other symbol. */
enum probe_kind probe_kind_of_symbol(const char *name);

/* Borrows the binary. False for another processor's code, in which nothing is then found. */
bool probe_calls_open(struct probe_calls *calls, const struct binary *binary);
void probe_calls_close(struct probe_calls *calls);

/* Adds the function's uses of each kind of hook. */
void probe_calls_count(const struct probe_calls *calls, const struct elf_symbol *function,
                       size_t counts[PROBE_KINDS]);

/* uthash, set to fail as the other allocations do. */
#pragma once
#include "util/memory.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

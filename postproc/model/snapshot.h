/* Turns a tally into a finished profile: totals of paths, functions, edges, threads and sites. */
#pragma once
#include "model/publish.h"

/* Copies the publisher's profile and fills in its figures. The tally must have no pending costs. */
struct profile *snapshot_take(struct publisher *publisher, bool thread_nodes);

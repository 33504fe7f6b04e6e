/* A tree of named, weighted frames, and the stand-alone SVG flame graph that shows it. */
#pragma once
#include <stdint.h>
#include <stdio.h>

enum flame_unit {
	FLAME_NANOSECONDS,
	FLAME_BYTES,
	FLAME_COUNT,
};

/* A tree with weights on the old side is drawn as a differential flame graph. */
enum flame_side {
	FLAME_NEW,
	FLAME_OLD,
};

/* The frame above all roots. */
#define FLAME_ROOT 0U

struct flame;

/* Copies the title. */
struct flame *flame_create(const char *title, enum flame_unit unit);
void flame_destroy(struct flame *flame);

static inline void flame_cleanup(struct flame **flame)
{
	flame_destroy(*flame);
}

void flame_set_unit(struct flame *flame, enum flame_unit unit);

/* Finds or makes the child of `parent` with this name, which is copied and may be any bytes. */
uint32_t flame_child(struct flame *flame, uint32_t parent, const char *name);

/* Says what to write on the frames of a name, unless that is settled. Copies the label.
 * Without one they show the name. */
void flame_label(struct flame *flame, const char *name, const char *label);

/* Adds to the frame's own weight, which leaves out that of its children. */
void flame_add(struct flame *flame, uint32_t frame, enum flame_side side, uint64_t weight);

/* Adds a line under the title, such as a warning. Copies the text. */
void flame_note(struct flame *flame, const char *text);

/* Write errors are left in the stream for the caller. */
void flame_write_svg(const struct flame *flame, FILE *out);
/* The same as part of a page, which can hold one. */
void flame_write_element(const struct flame *flame, FILE *out);

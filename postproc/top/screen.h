/* Draws top's board with ncurses, and reads keys. One screen at a time. */
#pragma once
#include "top/board.h"

bool screen_open(struct error *err);
void screen_close(void);

/* Scrolls the board so that its cursor shows. `program` may be NULL. */
void screen_draw(struct board *board, const struct program *program);

/* A key as ncurses names it, or ERR if none comes in time. */
int screen_key(int timeout_ms);
/* How far Page Down moves. */
int screen_page_rows(void);

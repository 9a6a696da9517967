/* Finding the loops among pieces that are in order and know their functions. */
#pragma once

#include "usage/counts/counts.h"

/* Books the instructions of the short loops that wait as spinning. */
void loops_mark_spinning(struct counts *counts);

/* Fills counts->loops, and gives each piece its innermost loop. */
void loops_find(struct counts *counts);

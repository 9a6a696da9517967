/* Finding room for labels in a picture. No label ever covers another, or a point. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In the picture's units. They follow the labels' font in chart.css, which is of fixed width. */
#define PLACEMENT_LINE_HEIGHT 14
#define PLACEMENT_CHARACTER_WIDTH 6.7

struct placement_box {
	double left;
	double top;
	double width;
	double height;
};

struct placement_point {
	double x;
	double y;
};

/* Zeroed, but for `frame`, is empty. */
struct placement {
	struct placement_box frame;
	struct placement_obstacle *obstacles;
	size_t count;
};

void placement_release(struct placement *placement);
void placement_reserve_disc(struct placement *placement, struct placement_point centre,
			    double radius);

/* A label may cross a line, but avoids it. */
void placement_reserve_line(struct placement *placement, struct placement_point from,
			    struct placement_point to);

/* These two take the room that they find, and are false if there is none. */

/* A box of that width near a disc. If it is far, `is_far` is set, and a leader is reserved to its
 * nearest point. */
bool placement_beside(struct placement *placement, struct placement_point centre, double radius,
		      double width, struct placement_box *box, bool *is_far);

/* The start of the baseline of text that runs along a line, near its start or near its end. */
bool placement_along(struct placement *placement, struct placement_point from,
		     struct placement_point to, double width, bool near_start,
		     struct placement_point *start);

struct placement_point placement_nearest(const struct placement_box *box,
					 struct placement_point point);

#include "render/html/placement.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define RINGS 24
#define DIRECTIONS 16
#define GAP 3

/* Against the area of line that a label covers. */
#define COST_OF_RING 14
#define COST_OF_CROSSING 40 /* a leader, for each step through a label or a point */

#define LINE_STEP 8
#define MOST_LINE_STEPS 150
#define LINE_THICKNESS 3

#define SLIDES 24
#define LIFT_ABOVE 5
#define LIFT_BELOW (-14)
#define HALF_TEXT_HEIGHT 4

struct placement_obstacle {
	struct placement_box box;
	bool is_solid;
};

static double overlap(const struct placement_box *a, const struct placement_box *b)
{
	return fmax(0, fmin(a->left + a->width, b->left + b->width) - fmax(a->left, b->left)) *
	       fmax(0, fmin(a->top + a->height, b->top + b->height) - fmax(a->top, b->top));
}

static struct placement_box square(double x, double y, double side)
{
	return (struct placement_box){ x - side / 2, y - side / 2, side, side };
}

static void reserve(struct placement *placement, struct placement_box box, bool is_solid)
{
	*ARRAY_APPEND(placement->obstacles, placement->count) =
		(struct placement_obstacle){ box, is_solid };
}

/* The area of line that it covers; infinite if it covers more, or leaves the frame. */
static double cost_of(const struct placement *placement, const struct placement_box *box)
{
	double cost = 0;

	if (!(overlap(box, &placement->frame) > box->width * box->height - 1))
		return INFINITY;
	for (size_t i = 0; i < placement->count; i++) {
		double area = overlap(box, &placement->obstacles[i].box);

		if (area > 0 && placement->obstacles[i].is_solid)
			return INFINITY;
		cost += area;
	}
	return cost;
}

void placement_release(struct placement *placement)
{
	free(placement->obstacles);
}

void placement_reserve_disc(struct placement *placement, struct placement_point centre,
			    double radius)
{
	reserve(placement, square(centre.x, centre.y, 2 * radius), true);
}

static int count_steps(struct placement_point from, struct placement_point to)
{
	return (int)fmin(hypot(to.x - from.x, to.y - from.y) / LINE_STEP, MOST_LINE_STEPS);
}

static struct placement_box step_of(struct placement_point from, struct placement_point to,
				    int step)
{
	double part = (double)step / count_steps(from, to);

	return square(from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part,
		      LINE_THICKNESS);
}

void placement_reserve_line(struct placement *placement, struct placement_point from,
			    struct placement_point to)
{
	for (int i = 0; i < count_steps(from, to); i++)
		reserve(placement, step_of(from, to, i), false);
}

struct placement_point placement_nearest(const struct placement_box *box,
					 struct placement_point point)
{
	return (struct placement_point){ fmin(fmax(point.x, box->left), box->left + box->width),
					 fmin(fmax(point.y, box->top), box->top + box->height) };
}

static double cost_of_leader(const struct placement *placement, struct placement_point from,
			     struct placement_point to)
{
	double cost = 0;

	for (int i = 2; i < count_steps(from, to); i++) {
		const struct placement_box step = step_of(from, to, i);

		cost += isinf(cost_of(placement, &step)) ? COST_OF_CROSSING : 0;
	}
	return cost;
}

/* From the right of the centre, turning downwards. */
static struct placement_box box_around(struct placement_point centre, double distance,
				       int direction, double width)
{
	double across = cos(2 * M_PI * direction / DIRECTIONS);
	double down = sin(2 * M_PI * direction / DIRECTIONS);
	double reach = fmax(fabs(across), fabs(down));

	return (struct placement_box){
		centre.x + across / reach * (distance + width / 2) - width / 2,
		centre.y + down / reach * (distance + PLACEMENT_LINE_HEIGHT / 2.0) -
			PLACEMENT_LINE_HEIGHT / 2.0,
		width,
		PLACEMENT_LINE_HEIGHT,
	};
}

bool placement_beside(struct placement *placement, struct placement_point centre, double radius,
		      double width, struct placement_box *box, bool *is_far)
{
	double least = INFINITY;

	for (int i = 0; i < RINGS * DIRECTIONS; i++) {
		int ring = i / DIRECTIONS;
		double cost = ring * COST_OF_RING + (i % (DIRECTIONS / 2) != 0);
		const struct placement_box candidate = box_around(
			centre, radius + GAP + ring * PLACEMENT_LINE_HEIGHT, i % DIRECTIONS, width);

		if (cost < least)
			cost += cost_of(placement, &candidate);
		if (cost < least)
			cost += cost_of_leader(placement, centre,
					       placement_nearest(&candidate, centre));
		if (cost < least) {
			least = cost;
			*box = candidate;
			*is_far = ring > 0;
		}
	}
	if (isinf(least))
		return false;
	reserve(placement, *box, true);
	placement_reserve_line(placement, centre, placement_nearest(box, centre));
	return true;
}

/* Slanting text is a row of squares. */
static double walk_text(struct placement *placement, struct placement_point start, double angle,
			double width, bool takes)
{
	double cost = 0;

	for (int i = 0; i * PLACEMENT_LINE_HEIGHT / 2.0 < width - HALF_TEXT_HEIGHT; i++) {
		double along = HALF_TEXT_HEIGHT + i * PLACEMENT_LINE_HEIGHT / 2.0;
		const struct placement_box box =
			square(start.x + along * cos(angle) + HALF_TEXT_HEIGHT * sin(angle),
			       start.y + along * sin(angle) - HALF_TEXT_HEIGHT * cos(angle),
			       PLACEMENT_LINE_HEIGHT);

		if (takes)
			reserve(placement, box, true);
		else
			cost += cost_of(placement, &box);
	}
	return cost;
}

bool placement_along(struct placement *placement, struct placement_point from,
		     struct placement_point to, double width, bool near_start,
		     struct placement_point *start)
{
	double angle = atan2(to.y - from.y, to.x - from.x);
	double slack = hypot(to.x - from.x, to.y - from.y) - width - 2 * GAP;
	double least = INFINITY;

	for (int i = 0; i < 2 * SLIDES; i++) {
		double part = (double)(i % SLIDES) / (SLIDES - 1);
		double along = slack * (near_start ? part : 1 - part);
		double lift = i < SLIDES ? LIFT_ABOVE : LIFT_BELOW;
		const struct placement_point candidate = {
			from.x + along * cos(angle) + lift * sin(angle),
			from.y + along * sin(angle) - lift * cos(angle),
		};
		double cost = walk_text(placement, candidate, angle, width, false) + i;

		if (cost < least) {
			least = cost;
			*start = candidate;
		}
	}
	if (isfinite(least))
		walk_text(placement, *start, angle, width, true);
	return isfinite(least);
}

#include "verdict/gpu/traffic.h"

#include <math.h>

/* Sectors at the ends of rows, and small tables, may be asked for this much more than once. */
#define SLACK 1.1

/* Pointers that reach less than this part of what is stored must lead to further pointers. */
#define LEAST_CREDIBLE_REACH 0.1

/* With more uses of each sector, the order of the blocks decides how often it comes from DRAM. */
#define MOST_MODELLED_USES 4

static double bytes_of(const struct gpu_work *work, enum gpu_amount sectors)
{
	return work->amounts.of[sectors] * GPU_SECTOR_BYTES;
}

static bool is_all_counted(const struct gpu_work *work)
{
	return !work->no_counts && !(work->amounts.of[GPU_BULK_COPIES] > 0);
}

/* A kernel that asks for no more than its pointers reach is taken to stream: each sector is new.
 * One that asks for more uses sectors again, and is taken to go once through all that they reach.
 */
static double touched_by(const struct gpu_work *work, double loaded, double stored)
{
	double reach = work->reach_bytes;

	if (!(reach > LEAST_CREDIBLE_REACH * bytes_of(work, GPU_IDEAL_STORE_SECTORS)) ||
	    fmax(loaded, stored) <= SLACK * reach)
		return loaded + stored;
	return reach;
}

/* A count of sectors that DRAM can't have delivered in the time must hold many twice. */
static double find_touched(const struct gpu_work *work, double possible, double cache)
{
	double touched;

	if (work->operand_bytes > 0 || !is_all_counted(work))
		return work->operand_bytes > 0 ? work->operand_bytes : NAN;
	touched = touched_by(
		work, bytes_of(work, GPU_LOAD_SECTORS) - bytes_of(work, GPU_REPEATED_LOAD_SECTORS),
		bytes_of(work, GPU_STORE_SECTORS) - bytes_of(work, GPU_REPEATED_STORE_SECTORS));
	if (touched > possible)
		touched = touched_by(work, bytes_of(work, GPU_IDEAL_LOAD_SECTORS),
				     bytes_of(work, GPU_IDEAL_STORE_SECTORS));
	return touched - cache > possible ? NAN : touched;
}

struct gpu_traffic gpu_traffic_of(const struct gpu_variant *variant,
				  const struct gpu_device *device)
{
	const struct gpu_work *work = &variant->work;
	double cache = (double)device->facts.l2_bytes;
	double possible = variant->seconds * (double)device->facts.memory_bytes_per_second;
	double local = bytes_of(work, GPU_LOCAL_SECTORS);
	double asked = bytes_of(work, GPU_LOAD_SECTORS) + bytes_of(work, GPU_STORE_SECTORS) + local;
	double touched = find_touched(work, possible, cache);
	bool is_used_often = !(work->operand_bytes > 0) &&
			     bytes_of(work, GPU_IDEAL_LOAD_SECTORS) > MOST_MODELLED_USES * touched;
	struct gpu_traffic traffic = { .touched_bytes = touched,
				       .bytes = NAN,
				       .most_bytes = is_all_counted(work) ? fmin(asked, possible) :
									    possible };

	traffic.likely_bytes = fmin(traffic.most_bytes, touched + local);
	if (isnan(touched))
		return traffic;
	traffic.least_bytes =
		is_used_often ? fmin(bytes_of(work, GPU_IDEAL_STORE_SECTORS), touched) : touched;
	traffic.least_bytes = fmin(fmax(traffic.least_bytes - cache, 0), traffic.most_bytes);
	traffic.established_bytes = traffic.least_bytes;
	if (touched <= cache || touched > possible || is_used_often)
		return traffic;
	traffic.established_bytes = fmin(touched, traffic.most_bytes);

	/* Operands may be read more than once, and nothing tells how much of a spill reaches DRAM.
	 */
	if (!(work->operand_bytes > 0) && local < (SLACK - 1) * touched)
		traffic.bytes = traffic.established_bytes;
	return traffic;
}

/* A whole race from its arrays to its figure, and its repetition where other work spoiled it. */
#include <math.h>

#include "base/clock.h"
#include "limits/cpu/race.h"
#include "platform/host/task.h"

#define RACE_SHARE_OF_PATIENCE 0.6

/* Other processes that keep this many CPUs busy are rivals. The kernel counts their time in ticks.
 */
#define FEWEST_RIVAL_CPUS 0.5
#define RIVAL_SHARE_OF_CPUS 0.1
#define TICK_SECONDS 0.01

int race_whole(const struct race_rules *rules, const struct race_course *course, struct race *race,
	       struct error *err)
{
	double race_seconds = RACE_SHARE_OF_PATIENCE * course->patience_seconds, started;
	struct workload workload;
	int rc = workload_check_size(course->size_bytes, course->arena->team->size,
				     rules->kernel->arrays, err);

	*race = (struct race){ 0 };
	if (rc < 0)
		return rc;
	workload_lay_out(&workload, course->arena, rules->kernel->arrays, course->precision,
			 course->size_bytes);
	workload_fill(&workload);
	started = clock_seconds();
	rc = race_run(rules, &workload, race_seconds, race, err);
	if (rc == 0)
		rc = race_measure(&workload, race->winner,
				  course->patience_seconds -
					  fmin(clock_seconds() - started, race_seconds),
				  course->is_for_ceiling, err);
	if (rc == 0 && !race->fair && race->winner->variant.loop->stores == STORES_ORDINARY)
		race->winner->pass.disturbed = true;
	workload_release(&workload);
	return rc;
}

/* Processes on other CPUs spoil no sample, and yet may take much of the L3 and of DRAM's bandwidth.
 */
static int race_among_others(const struct race_rules *rules, const struct race_course *course,
			     struct race *race, struct error *err)
{
	const struct team *team = course->arena->team;
	double most_cpus = fmax(FEWEST_RIVAL_CPUS,
				RIVAL_SHARE_OF_CPUS * (double)team->topology->machine_cpu_count);
	double others_seconds = task_others_seconds();
	double started = clock_seconds();
	int rc = race_whole(rules, course, race, err);

	if (rc == 0 && workload_level(team, course->size_bytes) > 2)
		race->winner->pass.disturbed |=
			task_others_seconds() - others_seconds >
			most_cpus * (clock_seconds() - started) + TICK_SECONDS * (double)team->size;
	return rc;
}

int race_improve(const struct race_rules *rules, const struct race_course *course,
		 struct race *kept, struct error *err)
{
	struct race race;
	int rc = (course->is_for_ceiling ? race_among_others : race_whole)(rules, course, &race,
									   err);

	if (rc == 0 && kept->winner) {
		bool disturbed = race.winner->pass.disturbed && kept->winner->pass.disturbed;

		race.winner->pass.disturbed = kept->winner->pass.disturbed = disturbed;
	}
	if (rc == 0 && (!kept->winner || race.winner->pass.seconds < kept->winner->pass.seconds)) {
		race_release(kept);
		*kept = race;
	} else {
		race_release(&race);
	}
	return rc;
}

bool race_is_due(const struct race *kept, double deadline)
{
	return !kept->winner || (kept->winner->pass.disturbed && clock_seconds() < deadline);
}

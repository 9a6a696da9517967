/* Each rank appends a line, its launcher's pid and then its CPUs, and holds a shared lock on the
 * file until it rests. A rank that dies releases it too. */
#include "assay/neighbours.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/text.h"
#include "platform/host/launcher.h"

/* The ranks of an MPI program end together. Those of a farm of tasks may be hours apart. */
#define PATIENCE_SECONDS 5
#define POLL_MICROSECONDS 20000
#define ROLL_LIMIT_BYTES (64UL << 20)

/* A home folder may be shared between nodes. */
static int open_roll(void)
{
	struct utsname system;
	struct error ignored;
	char *path = NULL;
	char *name;
	int fd = -1;

	uname(&system);
	name = text_format("ranks-%016" PRIx64 ".lock", text_hash(system.nodename));
	if (file_cache_path(name, &path, &ignored) == 0)
		fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	free(path);
	free(name);
	return fd;
}

struct neighbours neighbours_join(const struct topology *topology)
{
	struct neighbours neighbours = { launcher_local_ranks(), -1 };
	char *line;

	if (neighbours.ranks > 1)
		neighbours.fd = open_roll();
	if (neighbours.fd < 0)
		return neighbours;
	/* With nobody at work, the lines are those of finished launches. */
	if (flock(neighbours.fd, LOCK_EX | LOCK_NB) == 0 && ftruncate(neighbours.fd, 0) < 0)
		neighbours_leave(&neighbours);
	TEMP_FAILURE_RETRY(flock(neighbours.fd, LOCK_SH));
	line = text_format("%d", launcher_pid());
	for (size_t i = 0; i < topology->cpu_count; i++)
		text_append(&line, " %u", topology->cpus[i].id);
	text_append(&line, "\n");
	file_write_fd(neighbours.fd, line, strlen(line));
	free(line);
	return neighbours;
}

/* Marks the CPUs of this launch's lines, and returns how many lines there are. */
static unsigned read_roll(int fd, bool has_cpu[TOPOLOGY_MOST_CPUS])
{
	char *text = NULL;
	unsigned ranks = 0;

	if (lseek(fd, 0, SEEK_SET) < 0 || file_read_fd(fd, ROLL_LIMIT_BYTES, &text, NULL) < 0)
		return 0;
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		uint64_t number;

		if (text_parse_u64(strsep(&line, " "), &number) < 0 ||
		    number != (uint64_t)launcher_pid())
			continue;
		ranks++;
		while (line)
			if (text_parse_u64(strsep(&line, " "), &number) == 0 &&
			    number < TOPOLOGY_MOST_CPUS)
				has_cpu[number] = true;
	}
	free(text);
	return ranks;
}

static bool load_under(const struct cpu_list *cpus, const struct topology *own,
		       struct topology *node)
{
	struct cpu_list allowed = topology_place(own, own->cpu_count);
	struct error ignored;
	bool is_loaded = cpu_list_bind(cpus) == 0 && topology_load(node, &ignored) == 0;

	cpu_list_bind(&allowed);
	free(allowed.ids);
	if (is_loaded && node->cpu_count == cpus->count)
		return true;
	if (is_loaded)
		topology_release(node);
	return false;
}

bool neighbours_load_topology(const struct neighbours *neighbours, const struct topology *own,
			      struct topology *node)
{
	bool has_cpu[TOPOLOGY_MOST_CPUS] = { false };
	struct cpu_list cpus = { 0 };
	bool is_loaded;

	if (neighbours->fd < 0 || read_roll(neighbours->fd, has_cpu) < neighbours->ranks)
		return false;
	for (unsigned id = 0; id < TOPOLOGY_MOST_CPUS; id++)
		if (has_cpu[id])
			*ARRAY_APPEND(cpus.ids, cpus.count) = id;
	is_loaded = load_under(&cpus, own, node);
	free(cpus.ids);
	return is_loaded;
}

void neighbours_rest(const struct neighbours *neighbours)
{
	if (neighbours->fd >= 0)
		flock(neighbours->fd, LOCK_UN);
}

void neighbours_await(const struct neighbours *neighbours)
{
	double deadline = clock_seconds() + PATIENCE_SECONDS;

	while (neighbours->fd >= 0 && flock(neighbours->fd, LOCK_EX | LOCK_NB) < 0 &&
	       errno == EWOULDBLOCK && clock_seconds() < deadline && !interrupt_signal) {
		progress_step(0, 0, "waiting for the other ranks on this node");
		usleep(POLL_MICROSECONDS);
	}
	progress_clear();
	neighbours_rest(neighbours);
}

void neighbours_leave(struct neighbours *neighbours)
{
	if (neighbours->fd >= 0)
		close(neighbours->fd);
	neighbours->fd = -1;
}

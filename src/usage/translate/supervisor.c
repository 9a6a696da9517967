#include "usage/translate/supervisor.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <paths.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "platform/host/launcher.h"
#include "platform/host/topology.h"
#include "usage/translate/kernel.h"
#include "usage/translate/launch.h"

#define FEWEST_IMAGES 2
#define DEFAULT_WAYS 16
#define MOST_WAYS 20

/* A prime number of microseconds, so as not to keep step with a program's own timers. One reader
 * unwinds for all threads, so the period grows with the CPUs. */
#define SAMPLE_NANOSECONDS 1009000
#define CPUS_AT_FULL_RATE 16

static void assign_last_caches(const struct topology *topology, struct session_settings *settings)
{
	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct topology_cpu *cpu = &topology->cpus[i];
		unsigned cache = cpu->last_cache % SESSION_MAX_LAST_CACHES;

		settings->last_cache_of_cpu[cpu->id % SESSION_MAX_CPUS] = cache;
		if (cache >= settings->last_cache_count)
			settings->last_cache_count = cache + 1;
	}
}

/* As in real caches, the sets are a power of two where the size allows: 1.25 MiB has 20 ways. */
static struct session_cache_shape shape_of_size(uint64_t size_bytes)
{
	uint64_t ways = size_bytes;

	while (ways > MOST_WAYS && ways % 2 == 0)
		ways /= 2;
	return (struct session_cache_shape){ size_bytes, ways > MOST_WAYS ? DEFAULT_WAYS : ways };
}

/* A launcher is taken to have spread its ranks evenly over the node's last caches. */
static unsigned ranks_sharing_cache(const struct topology *topology)
{
	double cache_share =
		(double)topology->cpus->caches[2].shared_by / (double)topology->machine_cpu_count;

	return (unsigned)fmax(1, ceil(launcher_local_ranks() * cache_share));
}

static int choose_caches(const struct translate_options *options, struct session_settings *settings,
			 struct error *err)
{
	struct topology topology;
	int rc = topology_load(&topology, err);

	if (rc < 0)
		return rc;
	settings->last_cache_count = 1;
	if (!options->cache_bytes[2])
		assign_last_caches(&topology, settings);
	for (size_t level = 0; rc == 0 && level < SESSION_CACHE_LEVELS; level++) {
		const struct topology_cache *own = &topology.cpus->caches[level];

		settings->caches[level] =
			shape_of_size(options->cache_bytes[level] ?: own->size_bytes);
		if (!options->cache_bytes[level] && own->ways)
			settings->caches[level].ways = own->ways;
		if (!settings->caches[level].size_bytes)
			rc = error_set(err, ENOTSUP,
				       "this machine reports no L%zu cache to model; give one with "
				       "stat --cache L%zu=SIZE",
				       level + 1, level + 1);
	}
	if (!options->cache_bytes[2])
		settings->caches[2].size_bytes /= ranks_sharing_cache(&topology);
	topology_release(&topology);
	return rc;
}

static uint32_t sample_period(void)
{
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;

	return SAMPLE_NANOSECONDS * ((count - 1) / CPUS_AT_FULL_RATE + 1);
}

static int choose_settings(const struct translate_options *options,
			   struct session_settings *settings, struct error *err)
{
	*settings = (struct session_settings){
		.mix = options->mix,
		.markers = options->markers,
		.loop_is_quick = __builtin_cpu_is("amd"),
		.models = options->model != TRANSLATE_COUNT_ONLY,
		.models_l1 = options->model == TRANSLATE_MODEL_ALL,
		.models_in_bursts = options->models_in_bursts,
		.traces = options->traces,
		.trace_store_id = options->traces ? options->traces->id : 0,
		.sample_nanoseconds = options->profile ? sample_period() : 0,
	};
	settings->sample_rate = options->unsampled  ? 1 :
				settings->models_l1 ? DENSE_SAMPLE_RATE :
						      SPARSE_SAMPLE_RATE;
	settings->last_sample_rate =
		options->models_in_bursts ? SPARSE_SAMPLE_RATE : settings->sample_rate;
	return settings->models ? choose_caches(options, settings, err) : 0;
}

static size_t size_of(const struct supervisor *supervisor)
{
	return session_size_bytes(supervisor->image_capacity, supervisor->thread_capacity);
}

/* Returns 0 or a negative errno. */
static int map_session(struct supervisor *supervisor)
{
	struct rlimit limit;
	void *start;
	int rc;

	/* Half of a limited address space stays the program's. */
	if (getrlimit(RLIMIT_AS, &limit) == 0 && size_of(supervisor) > limit.rlim_cur / 2)
		return -ENOMEM;
	rc = shared_memory_create(size_of(supervisor), &supervisor->memory, &start);
	if (rc == 0) {
		supervisor->session = start;
		supervisor->session->memory = supervisor->memory;
	}
	return rc;
}

static int create_session(struct supervisor *supervisor, struct error *err)
{
	int rc;

	supervisor->image_capacity = SESSION_MAX_IMAGES;
	supervisor->thread_capacity = SESSION_MAX_THREADS;
	while ((rc = map_session(supervisor)) < 0 && supervisor->image_capacity > FEWEST_IMAGES) {
		supervisor->image_capacity /= 2;
		supervisor->thread_capacity /= 2;
	}
	if (rc < 0)
		return error_set(
			err, ENOTSUP,
			"the translator cannot map %s of sparse shared memory, with as much "
			"address space to spare: %s; see `ulimit -v`, `ulimit -f` and `ipcs -l`",
			unit_format(size_of(supervisor), UNIT_CAPACITY).text, strerror(-rc));
	return 0;
}

/* The program may change LD_LIBRARY_PATH before it executes another. */
static void find_libraries(struct session *session)
{
	Dl_info library = { .dli_fname = "" };
	char *path;

	dladdr(ZydisDecoderInit, &library);
	path = realpath(library.dli_fname, NULL);
	snprintf(session->library_path, sizeof(session->library_path), "LD_LIBRARY_PATH=%s",
		 path ? dirname(path) : "");
	free(path);
}

/* They need addresses to spare, and sharing is only ever a gain in speed. */
static void open_snapshots(struct supervisor *supervisor)
{
	struct snapshot_shelf *shelf = &supervisor->session->snapshots;
	struct rlimit limit;

	shelf->is_open = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY &&
			 shared_memory_create_file(&shelf->file) == 0;
	supervisor->snapshots_fd = shelf->is_open ? shelf->file.fd : -1;
}

int supervisor_open(const struct translate_options *options, struct supervisor *supervisor,
		    struct error *err)
{
	struct stat namespace = { 0 };
	struct session *session;
	char *translator = NULL;
	int rc = choose_settings(options, &supervisor->settings, err);

	if (rc == 0 && file_companion_path("hwassay-translate", &translator, err) < 0)
		rc = -ENOTSUP;
	if (rc == 0)
		rc = create_session(supervisor, err);
	if (rc == 0) {
		session = supervisor->session;
		session->magic = SESSION_MAGIC;
		session->image_capacity = supervisor->image_capacity;
		session->thread_capacity = supervisor->thread_capacity;
		session->settings = supervisor->settings;
		stat("/proc/self/ns/pid", &namespace);
		session->pid_namespace = namespace.st_ino;
		snprintf(session->translator_path, sizeof(session->translator_path), "%s",
			 translator);
		find_libraries(session);
		open_snapshots(supervisor);
	}
	free(translator);
	return rc;
}

void supervisor_close(struct supervisor *supervisor)
{
	if (!supervisor->session)
		return;
	supervisor->session->closed = true;
	shared_memory_destroy(&supervisor->memory, supervisor->session, size_of(supervisor));
	if (supervisor->snapshots_fd >= 0)
		close(supervisor->snapshots_fd);
	supervisor->session = NULL;
}

/* As execvp() does with a file that has no #! line. */
static char *const *arguments_for_shell(const char *path, char *const *argv)
{
	const char **words = NULL;
	size_t count = 0;

	*ARRAY_APPEND(words, count) = _PATH_BSHELL;
	*ARRAY_APPEND(words, count) = path;
	for (char *const *word = argv + 1; *word; word++)
		*ARRAY_APPEND(words, count) = *word;
	*ARRAY_APPEND(words, count) = NULL;
	return (char *const *)words;
}

int supervisor_execute(const struct supervisor *supervisor, const char *path, char *const *argv)
{
	static struct program_file program;
	struct launch_request launch = { .segment = supervisor->memory.segment,
					 .previous_image = LAUNCH_NO_IMAGE };
	struct launch_scratch scratch;
	uint64_t all_signals = UINT64_MAX;
	int rc = program_open(AT_FDCWD, path, 0, &program);

	if (rc == 0 && program.obstacle == program_unknown_format) {
		argv = arguments_for_shell(path, argv);
		path = _PATH_BSHELL;
		rc = program_open(AT_FDCWD, path, 0, &program);
	}
	if (rc < 0 || program.obstacle)
		return rc ?: -ENOEXEC;
	launch.program_fd = program.fd;
	launch.memory_fd = supervisor->memory.fd < 0 ? -1 : dup(supervisor->memory.fd);
	snprintf(launch.path, sizeof(launch.path), "%s", path);
	kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &launch.signal_mask,
	       sizeof(all_signals));
	return launch_exec(supervisor->session, &launch, &program, argv, environ, &scratch);
}

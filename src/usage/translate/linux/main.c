/* hwassay-translate: loads the program into this process, and runs it from its first instruction.
 * The program takes over the stack that the kernel made, and the heap, which is never used here. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>

#include "usage/translate/core/bursts.h"
#include "usage/translate/core/code_cache.h"
#include "usage/translate/core/dispatch.h"
#include "usage/translate/core/runtime.h"
#include "usage/translate/core/sample_writer.h"
#include "usage/translate/core/sites.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/linux/auxv.h"
#include "usage/translate/linux/disguise.h"
#include "usage/translate/linux/loader.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/syscalls.h"
#include "usage/translate/linux/tracing.h"

#define STATUS_FAILED 125

/* The program's auxiliary vector keeps pointing at its path. */
static struct launch_request launch;

static int load_interpreter(const char *path, struct loader_result *loaded)
{
	static struct program_headers headers;
	int fd = kernel(SYS_open, path, O_RDONLY);
	int rc = fd < 0 ? fd : program_read_headers(fd, &headers);

	if (rc == 0)
		rc = loader_map(fd, &headers, loaded);
	kernel(SYS_close, fd);
	return rc;
}

/* It starts at `entry`, which is its interpreter's if it has one. */
static int load(char **argv, char **additions, uint64_t *entry, uint64_t *own_entry)
{
	static struct program_headers headers;
	struct auxv_start start = { argv, additions, launch.path };
	uint64_t stack_end = page_ceiling((uint64_t)additions);
	int rc = program_read_headers(launch.program_fd, &headers);

	if (rc == 0)
		rc = loader_map(launch.program_fd, &headers, &start.program);
	kernel(SYS_close, launch.program_fd);
	if (rc == 0 && *headers.interpreter)
		rc = load_interpreter(headers.interpreter, &start.interpreter);
	if (rc < 0)
		return rc;
	start.segment_count = headers.file.e_phnum;
	auxv_describe(&start);
	if (start.program.wants_executable_stack) {
		kernel(SYS_mprotect, stack_end - PAGE_BYTES, PAGE_BYTES,
		       PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
		mappings_make_stack_executable(stack_end);
	}
	*own_entry = start.program.entry;
	*entry = start.interpreter.entry ?: start.program.entry;
	return 0;
}

static struct runtime_thread *begin_image(void)
{
	const char *slash = strrchr(launch.path, '/');
	struct runtime_thread *thread;
	struct session_image *image;
	int index;

	if (launch.previous_image != LAUNCH_NO_IMAGE)
		runtime.session->images[launch.previous_image].replaced_pid = kernel(SYS_getpid);
	disguise_path_of(launch.program_fd, runtime.executable);
	kernel(SYS_prctl, PR_SET_NAME, slash ? slash + 1 : launch.path);
	image = runtime_take_image(&index);
	if (!image)
		return NULL;
	sites_begin(image, runtime.executable);
	runtime_use_image(image, index);
	thread = thread_create();
	if (thread)
		thread_attach(thread);
	runtime_publish_image(index);
	return thread;
}

static bool reading_implies_executing(void)
{
	long personality = kernel(SYS_personality, UINT32_MAX);

	return !kernel_failed(personality) && personality & READ_IMPLIES_EXEC;
}

static int fail(const char *what, int code)
{
	runtime_refuse("could not be started: %s (%s)", what, strerror(code));
	return STATUS_FAILED;
}

int main(int argc, char **argv, char **envp)
{
	char **additions = launch_receive(envp, &launch);
	struct runtime_thread *thread;
	uint64_t own_entry;
	uint64_t entry;
	int rc;

	(void)argc;
	cpu_init();
	rc = additions ? runtime_attach(launch.segment, launch.memory_fd) : 0;
	if (!additions || rc < 0) {
		dprintf(2, "hwassay-translate: %s\n",
			additions ? "cannot reach the memory that hwassay shares with it" :
				    "this is a part of hwassay; use 'hwassay stat -- PROGRAM'");
		return STATUS_FAILED;
	}
	thread = begin_image();
	if (!thread || !code_cache_map(snapshot_needs_zone()))
		return fail("no addresses for its translation", ENOMEM);
	rc = load(argv, additions, &entry, &own_entry);
	if (rc < 0)
		return fail("it can't be loaded", -rc);
	if (!snapshot_begin(own_entry))
		return fail("no address below 2 GiB is free", ENOMEM);

	syscalls_init();
	tracing_begin_process();
	thread->task.actions = thread->task.own_actions;
	thread->task.forked = true;
	thread->variant = runtime.settings.models ? VARIANT_MODELLING : VARIANT_COUNTING;
	signals_begin_process(thread);
	cpu_start_program(&thread->cpu, argv - 1);
	thread->cpu.signal_mask = launch.signal_mask;
	sample_writer_begin((uint64_t)argv);
	bursts_begin();
	sampler_begin_thread(thread);
	if (reading_implies_executing())
		dispatch_give_up(thread, entry, "has all its readable memory executable");
	dispatch_resume_at(thread, entry);
	cpu_use_program_fs(&thread->cpu);
	gate_leave();
}

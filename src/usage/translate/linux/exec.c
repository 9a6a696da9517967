/* A program that this one executes gets a translator of its own, if it can have one. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/snapshot.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/linux/disguise.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/shield.h"
#include "usage/translate/linux/signals.h"
#include "usage/translate/linux/syscalls.h"

struct exec_call {
	int folder_fd;
	uint64_t path;
	uint64_t argv;
	uint64_t envp;
	int flags;
};

static struct exec_call read_call(const struct system_call *call)
{
	if (call->number == SYS_execve)
		return (struct exec_call){ AT_FDCWD, call->arguments[0], call->arguments[1],
					   call->arguments[2], 0 };
	return (struct exec_call){ call->arguments[0], call->arguments[1], call->arguments[2],
				   call->arguments[3], call->arguments[4] };
}

static bool list_is_readable(uint64_t list)
{
	return !list || guest_can_read(list, sizeof(char *));
}

/* Opens the session's file if it has one. */
static bool reach_session(struct launch_request *launch, uid_t user)
{
	const struct shared_memory *memory = &runtime.session->memory;
	struct shmid_ds segment = { 0 };

	launch->segment = memory->segment;
	if (memory->segment != SHARED_MEMORY_NONE)
		return kernel(SYS_shmctl, memory->segment, IPC_STAT, &segment) == 0 &&
		       segment.shm_perm.uid == user &&
		       segment.shm_segsz ==
			       session_size_bytes(runtime.image_capacity, runtime.thread_capacity);
	launch->memory_fd = runtime_open_file(memory, O_RDWR);
	return launch->memory_fd >= 0;
}

/* The translator's loader needs one. */
static bool has_spare_descriptor(int open_fd)
{
	long spare_fd = kernel(SYS_dup, open_fd);

	kernel(SYS_close, spare_fd);
	return spare_fd >= 0;
}

/* The program may have changed its user, its root or its namespaces, or used up its descriptors.
 * Capabilities that it still has would not outlast the exec. */
static bool can_launch(struct launch_request *launch)
{
	uid_t user = kernel(SYS_geteuid);

	return !runtime.session->closed && kernel(SYS_getuid) == user &&
	       kernel(SYS_access, runtime.session->translator_path, X_OK) == 0 &&
	       reach_session(launch, user) && has_spare_descriptor(launch->program_fd);
}

static void close_descriptors(const struct launch_request *launch)
{
	kernel(SYS_close, launch->program_fd);
	kernel(SYS_close, launch->memory_fd);
}

/* `meant` is the program to run if the path would lead the kernel to the translator. */
static long run_natively(struct runtime_thread *thread, const struct system_call *call,
			 const char *path, const char *meant, const char *reason)
{
	if (meant)
		cpu_set_argument(&thread->cpu, call->number == SYS_execveat, (uint64_t)meant);
	thread->task.pending_notice = runtime_note_uncounted(path, reason);
	sampler_end_thread(thread);
	return SYSCALL_PASS;
}

/* As the kernel names it to a script's interpreter (fs/exec.c). */
static void name_program(struct launch_request *launch, const struct exec_call *call,
			 const char *path)
{
	if (call->folder_fd == AT_FDCWD || path[0] == '/')
		snprintf(launch->path, sizeof(launch->path), "%s", path);
	else
		snprintf(launch->path, sizeof(launch->path), "/dev/fd/%d%s%.4000s", call->folder_fd,
			 *path ? "/" : "", path);
}

long exec_serve(struct runtime_thread *thread, const struct system_call *call)
{
	struct exec_call exec = read_call(call);
	struct launch_request launch = { .memory_fd = -1,
					 .previous_image = LAUNCH_NO_IMAGE,
					 .signal_mask = shield_show_mask(thread,
									 thread->cpu.signal_mask) };
	struct program_file program;
	char path[PATH_MAX];
	const char *meant;
	int rc;

	if (!guest_read_text(exec.path, path, sizeof(path)) || !list_is_readable(exec.argv) ||
	    !list_is_readable(exec.envp))
		return SYSCALL_PASS;
	meant = exec.flags & AT_SYMLINK_NOFOLLOW ? NULL :
						   disguise_program_behind(exec.folder_fd, path);
	rc = program_open(exec.folder_fd, meant ?: path, exec.flags, &program);
	if (rc < 0)
		return rc;
	traffic_drain(thread);
	signals_before_exec(thread);
	if (program.obstacle)
		return run_natively(thread, call, path, meant, program.obstacle);
	launch.program_fd = program.fd;
	if (!can_launch(&launch)) {
		close_descriptors(&launch);
		return run_natively(thread, call, path, meant,
				    "was started out of the translator's reach");
	}
	if (!thread->task.released_by_parent) {
		traffic_drain_others(thread);
		snapshot_offer();
		launch.previous_image = runtime.image_index;
	}
	name_program(&launch, &exec, path);
	rc = launch_exec(runtime.session, &launch, &program, (char **)exec.argv, (char **)exec.envp,
			 &thread->task.scratch);
	signals_after_failed_exec(thread);
	close_descriptors(&launch);
	return rc;
}

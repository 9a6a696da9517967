/* A program that this one executes gets a translator of its own, if it can have one. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/shm.h>
#include <unistd.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/core/traffic.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/sampler.h"
#include "usage/translate/linux/shield.h"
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

/* The program may have changed its user, its root or its namespaces, or used up its descriptors.
 * Capabilities that it still has would not outlast the exec. */
static bool can_launch(int program_fd)
{
	long spare_fd = kernel(SYS_dup, program_fd);
	uid_t user = kernel(SYS_geteuid);
	struct shmid_ds status = { 0 };

	kernel(SYS_close, spare_fd);
	return spare_fd >= 0 && !runtime.session->closed && kernel(SYS_getuid) == user &&
	       kernel(SYS_access, runtime.session->translator_path, X_OK) == 0 &&
	       kernel(SYS_shmctl, runtime.session->id, IPC_STAT, &status) == 0 &&
	       status.shm_perm.uid == user;
}

static long run_natively(struct runtime_thread *thread, const char *path, const char *reason)
{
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
	struct launch_request launch = { .session_id = runtime.session->id,
					 .previous_image = LAUNCH_NO_IMAGE,
					 .signal_mask = shield_show_mask(thread,
									 thread->cpu.signal_mask) };
	struct program_file program;
	char path[PATH_MAX];
	int rc;

	if (!guest_read_text(exec.path, path, sizeof(path)) || !list_is_readable(exec.argv) ||
	    !list_is_readable(exec.envp))
		return SYSCALL_PASS;
	rc = program_open(exec.folder_fd,
			  disguise_names_executable(path) ? runtime.executable : path, exec.flags,
			  &program);
	if (rc < 0)
		return rc;
	traffic_drain(thread);
	if (program.obstacle)
		return run_natively(thread, path, program.obstacle);
	if (!can_launch(program.fd)) {
		kernel(SYS_close, program.fd);
		return run_natively(thread, path, "was started out of the translator's reach");
	}
	if (!thread->task.released_by_parent) {
		traffic_drain_others(thread);
		launch.previous_image = runtime.image_index;
	}
	name_program(&launch, &exec, path);
	launch.program_fd = program.fd;
	rc = launch_exec(runtime.session, &launch, &program, (char **)exec.argv, (char **)exec.envp,
			 &thread->task.scratch);
	kernel(SYS_close, program.fd);
	return rc;
}

/* The collector's start and end in a process. The CUDA driver starts it, as CUDA_INJECTION64_PATH
 * asks. It ends with the process, or makes way when the program wants CUPTI for itself. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "usage/gpu/collector/activity.h"
#include "usage/gpu/collector/callbacks.h"
#include "usage/gpu/collector/counting.h"
#include "usage/gpu/collector/life.h"
#include "usage/gpu/collector/log.h"

#define LAST_FLUSH_NANOSECONDS (2 * NANOSECONDS_PER_SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner; /* the process in which it runs; not a child of that */
static atomic_bool program_has_cupti;
static sem_t exit_is_near;
static sem_t all_is_written;

static bool is_running(void)
{
	return owner == getpid();
}

/* If another thread is still at work, the last records are given up, and the log has no end. */
static void stop(void)
{
	if (counting_stop()) {
		LOG(end, NULL, .lost_records = activity_stop());
		counting_allow();
	}
	log_flush();
	owner = 0;
}

static void stop_at_exit(void)
{
	if (!is_running())
		return;
	pthread_mutex_lock(&lock);
	if (is_running())
		stop();
	pthread_mutex_unlock(&lock);
}

static bool wait_on(sem_t *semaphore, uint64_t nanoseconds)
{
	const struct timespec deadline = log_deadline(nanoseconds);

	return TEMP_FAILURE_RETRY(sem_timedwait(semaphore, &deadline)) == 0;
}

static void *stop_on_request(void *context)
{
	TEMP_FAILURE_RETRY(sem_wait(&exit_is_near));
	stop_at_exit();
	sem_post(&all_is_written);
	return context;
}

/* The program's signals are for its own threads. */
static void start_own_thread(void)
{
	sigset_t all, before;
	pthread_t thread;

	sem_init(&exit_is_near, false, 0);
	sem_init(&all_is_written, false, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, stop_on_request, NULL) == 0) {
		pthread_setname_np(thread, CUDA_COLLECTOR_THREAD);
		pthread_detach(thread);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void start(const char *cupti_path, uint64_t budget_nanoseconds)
{
	CUptiResult result;

	if (!api_open(cupti_path))
		return;
	counting_start(budget_nanoseconds, getenv(CUDA_LOG_WANTED));
	result = callbacks_start();
	if (result == CUPTI_SUCCESS)
		result = activity_start();
	if (result != CUPTI_SUCCESS) {
		callbacks_stop();
		log_problem(CUDA_PROBLEM_NO_TIMES, "CUPTI refused with %s",
			    api_result_name(result));
		return;
	}
	owner = getpid();
	LOG(start, NULL, .nanoseconds = log_now());
	log_flush();
	atexit(stop_at_exit);
	start_own_thread();
}

COLLECTOR_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
	const char *cupti_path = getenv(CUDA_LOG_CUPTI), *budget = getenv(CUDA_LOG_BUDGET);

	if (!log_folder() || !budget || is_running())
		return true;
	if (program_has_cupti)
		log_problem(CUDA_PROBLEM_YIELDED, "from its start");
	else if (!cupti_path)
		log_problem(CUDA_PROBLEM_NO_TIMES, "no CUPTI was found");
	else
		start(cupti_path, strtoull(budget, NULL, 10) * NANOSECONDS_PER_MILLISECOND);
	return true;
}

/* Python's worker processes end this way. It may be called by a signal handler, so our own thread
 * does the work, and we don't wait for it for ever. */
COLLECTOR_EXPORT void _exit(int status)
{
	if (is_running()) {
		sem_post(&exit_is_near);
		wait_on(&all_is_written, LAST_FLUSH_NANOSECONDS);
	}
	for (;;)
		syscall(SYS_exit_group, status);
}

void life_make_way(const struct hook_use *use, struct hook_call *call)
{
	(void)call;
	program_has_cupti = true;
	if (!is_running())
		return;
	pthread_mutex_lock(&lock);
	if (is_running()) {
		log_problem(CUDA_PROBLEM_YIELDED, "from its call of %s", use->hook->name);
		stop();
		callbacks_stop();
		api.cuptiFinalize();
	}
	pthread_mutex_unlock(&lock);
}

/* A limit on memory that the program sets is one on its own part of the address space. */
#include <sys/resource.h>

#include "usage/translate/core/runtime.h"
#include "usage/translate/linux/guest.h"
#include "usage/translate/linux/syscalls.h"

/* The code cache, and what threads and the cache model map later. */
#define PRIVATE_ADDRESS_BYTES (1UL << 30)

static rlim_t overhead_bytes(int resource)
{
	size_t shared_bytes = session_size_bytes(runtime.image_capacity, runtime.thread_capacity);

	return PRIVATE_ADDRESS_BYTES + (resource == RLIMIT_AS ? shared_bytes : 0);
}

static rlim_t raised(int resource, rlim_t limit, rlim_t ceiling)
{
	if (limit >= ceiling)
		return limit;
	return ceiling - limit > overhead_bytes(resource) ? limit + overhead_bytes(resource) :
							    ceiling;
}

static rlim_t lowered(int resource, rlim_t limit)
{
	bool is_ours = runtime.session->raised_limits >> resource & 1 && limit != RLIM_INFINITY &&
		       limit >= overhead_bytes(resource);

	return is_ours ? limit - overhead_bytes(resource) : limit;
}

long limits_serve(struct runtime_thread *thread, const struct system_call *call)
{
	bool both = call->number == SYS_prlimit64;
	uint64_t wanted = both				? call->arguments[2] :
			  call->number == SYS_setrlimit ? call->arguments[1] :
							  0;
	uint64_t old = both			     ? call->arguments[3] :
		       call->number == SYS_getrlimit ? call->arguments[1] :
						       0;
	struct rlimit *shown = (struct rlimit *)old;
	struct rlimit limit = { 0 };
	int resource = call->arguments[both];
	long rc;

	(void)thread;
	if ((resource != RLIMIT_AS && resource != RLIMIT_DATA) ||
	    (both && (int)call->arguments[0]) || (wanted && !guest_can_read(wanted, sizeof(limit))))
		return SYSCALL_PASS;
	if (wanted) {
		const struct rlimit *own = (const struct rlimit *)wanted;

		kernel(SYS_getrlimit, resource, &limit);
		limit = (struct rlimit){ raised(resource, own->rlim_cur, limit.rlim_max),
					 raised(resource, own->rlim_max, limit.rlim_max) };
	}
	rc = kernel(SYS_prlimit64, 0, resource, wanted ? &limit : NULL, shown);
	if (rc == 0 && shown)
		*shown = (struct rlimit){ lowered(resource, shown->rlim_cur),
					  lowered(resource, shown->rlim_max) };
	if (rc == 0 && wanted)
		runtime.session->raised_limits |= 1U << resource;
	return rc;
}

#include "platform/opencl/child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/progress.h"
#include "config.h"
#include "platform/opencl/channel.h"

#if HAVE_OPENCL
#include "platform/opencl/session.h"
#endif

struct assignment {
	const struct opencl_device *device;
	const struct opencl_job *job;
};

static int open_and_work(void *context, struct error *err)
{
#if HAVE_OPENCL
	const struct assignment *assignment = context;
	struct opencl_session session;
	int rc = opencl_session_open(assignment->device, &session, err);

	return rc < 0 ? rc : assignment->job->work(&session, assignment->job->context, err);
#else
	(void)context;
	return error_set(err, ENOTSUP, "this hwassay was built without OpenCL");
#endif
}

int opencl_run(const struct opencl_device *device, struct opencl_job *job, struct error *err)
{
	struct assignment assignment = { device, job };
	struct channel channel = { .work = open_and_work,
				   .context = &assignment,
				   .patience_seconds = job->patience_seconds };
	int rc = channel_run(&channel, 1, err);
	FILE *output = memory_require(open_memstream(&job->output, &job->output_bytes));
	struct channel_record record;

	progress_clear();
	for (size_t cursor = 0; channel_next(&channel, &cursor, &record);)
		if (record.kind == CHANNEL_DATA)
			fwrite(record.bytes, 1, record.size_bytes, output);
	fclose(output);
	if (rc >= 0)
		rc = channel_outcome(&channel, device->platform->driver->library, err);
	free(channel.job.output);
	return rc;
}

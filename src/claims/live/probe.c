/* Builds and runs the small kernel of a trial. */
#include "claims/live/attempt.h"

int live_probe_build(const struct live_attempt *attempt, struct live_probe *probe,
		     struct error *err)
{
	if (probe->kernel)
		return 0;
	opencl_doing("clBuildProgram for %s", attempt->rule);
	return opencl_build_kernel(attempt->session, probe->source, probe->options, "probe",
				   &probe->kernel, err);
}

int live_probe_run(const struct live_attempt *attempt, struct live_probe *probe, struct error *err)
{
	const struct opencl_session *session = attempt->session;
	size_t work_items = probe->work_items ?: 1;
	cl_mem buffer = NULL;
	int rc = live_probe_build(attempt, probe, err);

	opencl_doing("the kernel for %s", attempt->rule);
	if (rc >= 0)
		rc = opencl_buffer(session, probe->data_bytes, probe->data, &buffer, err);
	if (rc >= 0)
		rc = opencl_check(cl.clSetKernelArg(probe->kernel, 0, sizeof(buffer), &buffer),
				  "clSetKernelArg", err);
	if (rc >= 0)
		rc = opencl_launch(session, probe->kernel, work_items, work_items, NULL, err);
	if (rc >= 0)
		rc = opencl_read(session, buffer, probe->data_bytes, probe->data, err);
	if (buffer)
		cl.clReleaseMemObject(buffer);
	return rc;
}

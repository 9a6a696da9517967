/* A matrix product, a transposition and a dot product by CLBlast. Prints one element of each. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>

enum { N = 128 };

/* CLBlast picks its tiles by the CPU. This one is the same everywhere, and its columns conflict. */
static CLBlastStatusCode fix_the_tile(cl_device_id device)
{
	const char *names[] = { "TRA_DIM", "TRA_WPT", "TRA_PAD", "TRA_SHUFFLE" };
	const size_t values[] = { 32, 1, 0, 0 };

	return CLBlastOverrideParameters(device, "Transpose", CLBlastPrecisionSingle,
					 sizeof(values) / sizeof(*values), names, values);
}

int main(void)
{
	static float values[N * N];
	cl_platform_id platforms[8];
	cl_device_id device = NULL;
	cl_command_queue queue;
	cl_context context;
	cl_mem buffers[5];
	cl_uint count = 0;

	clGetPlatformIDs(8, platforms, &count);
	for (cl_uint i = 0; i < count && !device; i++)
		clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
	if (fix_the_tile(device))
		return 1;
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	queue = clCreateCommandQueue(context, device, 0, NULL);
	for (int i = 0; i < N * N; i++)
		values[i] = (float)(i % 7);
	for (int i = 0; i < 5; i++)
		buffers[i] =
			clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(values), values, NULL);
	if (CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, N, N, N, 1,
			 buffers[0], 0, N, buffers[1], 0, N, 0, buffers[2], 0, N, &queue, NULL) ||
	    CLBlastSomatcopy(CLBlastLayoutRowMajor, CLBlastTransposeYes, N, N, 1, buffers[0], 0, N,
			     buffers[3], 0, N, &queue, NULL) ||
	    CLBlastSdot(N * N, buffers[4], 1, buffers[0], 0, 1, buffers[1], 0, 1, &queue, NULL))
		return 1;
	for (int i = 2; i < 5; i++) {
		clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, sizeof(values), values, 0, NULL,
				    NULL);
		printf("%g\n", values[1]);
	}
	return 0;
}

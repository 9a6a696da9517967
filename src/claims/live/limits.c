/* Trials that use all of something that the device claims to have. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "claims/live/attempt.h"

/* ROCm lets a constant buffer take nearly all memory. This much shows that there is no low limit.
 */
#define MOST_FILLED_BYTES (64UL << 20)

/* NVIDIA keeps a few bytes of local memory for itself. */
#define LOCAL_RESERVE_BYTES 1024

#define MOST_WORK_ITEMS (1UL << 24)
#define TOUCHED_PLACES 64

/* Long enough that a driver's header for each call, 256 bytes on NVIDIA, takes less than the text.
 */
#define PRINTED_LINE_BYTES 512

/* What the kernels that fill memory put into word `i`, and expect there. */
#define PATTERN(i) ((uint32_t)(i)*2654435761U + 1)
#define PATTERN_SOURCE "#define PATTERN(i) ((uint)(i) * 2654435761U + 1)\n"

static struct unit_text size_text(uint64_t bytes)
{
	return unit_format((double)bytes, UNIT_CAPACITY);
}

/* Spreads a work-group over the dimensions, each of which has a limit of its own. */
static size_t shape_group(const struct claimant *device, size_t wanted, size_t shape[3])
{
	const struct claim *limits = claimant_named(device, "MAX_WORK_ITEM_SIZES");
	size_t total = 1;

	for (size_t i = 0; i < 3; i++) {
		size_t limit = i < limits->item_count ? limits->items[i].number : 1;

		shape[i] = MAX(1, MIN(limit, wanted / total));
		total *= shape[i];
	}
	return total;
}

static int launch_group(const struct live_attempt *attempt, cl_kernel kernel, const size_t shape[3],
			uint32_t *marks, size_t count, struct error *err)
{
	const struct opencl_session *session = attempt->session;
	cl_mem buffer = NULL;
	int rc = opencl_buffer(session, count * sizeof(*marks), marks, &buffer, err);

	opencl_doing("a work-group of %zu", count);
	if (rc >= 0)
		rc = opencl_check(cl.clSetKernelArg(kernel, 0, sizeof(buffer), &buffer),
				  "clSetKernelArg", err);
	if (rc >= 0)
		rc = opencl_check(cl.clEnqueueNDRangeKernel(session->queue, kernel, 3, NULL, shape,
							    shape, 0, NULL, NULL),
				  "clEnqueueNDRangeKernel", err);
	if (rc >= 0)
		rc = opencl_read(session, buffer, count * sizeof(*marks), marks, err);
	for (size_t i = 0; rc >= 0 && i < count; i++)
		if (marks[i] != count)
			rc = error_set(err, EIO, "work-item %zu saw a group of %u", i, marks[i]);
	return rc;
}

void attempt_work_group(const struct live_attempt *attempt)
{
	struct live_probe probe = {
		.source = "kernel void probe(global uint *out) {\n"
			  "	uint x = get_local_size(0), y = get_local_size(1);\n"
			  "	out[(get_local_id(2) * y + get_local_id(1)) * x + get_local_id(0)] "
			  "=\n"
			  "		x * y * get_local_size(2);\n"
			  "}\n"
	};
	uint64_t claimed = claimant_number(attempt->device, attempt->query);
	size_t shape[3];
	size_t count = shape_group(attempt->device, MIN(claimed, MOST_WORK_ITEMS), shape);
	uint32_t *marks = memory_alloc(count, sizeof(*marks));
	char *required = text_format("a work-group of %zu runs", count);
	struct error err;
	int rc = live_probe_build(attempt, &probe, &err);

	if (rc >= 0)
		rc = launch_group(attempt, probe.kernel, shape, marks, count, &err);
	if (rc < 0)
		ATTEMPT_CONCLUDE(attempt, TRUTH_NO, required, "%s", err.message);
	else
		ATTEMPT_CONCLUDE(attempt, count == claimed ? TRUTH_YES : TRUTH_UNKNOWN, required,
				 "ran a work-group of %zux%zux%zu", shape[0], shape[1], shape[2]);
	free(required);
	free(marks);
}

/* The probe takes the number of words, and gives the number that held their pattern. */
static int count_good_words(const struct live_attempt *attempt, struct live_probe *probe,
			    uint32_t words, struct error *err)
{
	uint32_t cells[2] = { words, 0 };
	int rc;

	probe->data = cells;
	probe->data_bytes = sizeof(cells);
	rc = live_probe_run(attempt, probe, err);
	probe->data = NULL;
	if (rc >= 0 && cells[1] != words)
		return error_set(err, EIO, "only %u of %u words held their value", cells[1], words);
	return rc;
}

static int fill_local_memory(const struct live_attempt *attempt, struct live_probe *probe,
			     size_t size_bytes, struct error *err)
{
	int rc = opencl_check(cl.clSetKernelArg(probe->kernel, 1, size_bytes, NULL),
			      "clSetKernelArg", err);

	return rc < 0 ? rc : count_good_words(attempt, probe, size_bytes / sizeof(uint32_t), err);
}

static void conclude_filling(const struct live_attempt *attempt, int rc, const char *verb,
			     uint64_t used_bytes, const struct error *err)
{
	uint64_t claimed = claimant_number(attempt->device, attempt->query);
	char *required = text_format("a kernel can use %s", size_text(claimed).text);

	if (rc < 0)
		ATTEMPT_CONCLUDE(attempt, TRUTH_NO, required, "with %s: %s",
				 size_text(used_bytes).text, err->message);
	else if (used_bytes == claimed)
		ATTEMPT_CONCLUDE(attempt, TRUTH_YES, required, "%s all %s", verb,
				 size_text(claimed).text);
	else
		ATTEMPT_CONCLUDE(attempt, TRUTH_YES, required, "%s %s of %s bytes", verb,
				 unit_format_exact((int64_t)used_bytes).text,
				 unit_format_exact((int64_t)claimed).text);
	free(required);
}

void attempt_local_memory(const struct live_attempt *attempt)
{
	static const size_t reserves[] = { 0, sizeof(uint32_t), 64, LOCAL_RESERVE_BYTES };
	struct live_probe probe = {
		.source = PATTERN_SOURCE
		"kernel void probe(global uint *cells, volatile local uint *words) {\n"
		"	uint count = cells[0], good = 0;\n"
		"	for (uint i = 0; i < count; i++) words[i] = PATTERN(i);\n"
		"	for (uint i = 0; i < count; i++) good += words[i] == PATTERN(i);\n"
		"	cells[1] = good;\n"
		"}\n"
	};
	size_t claimed = MIN(claimant_number(attempt->device, attempt->query), MOST_FILLED_BYTES);
	size_t size_bytes = claimed;
	struct error err;
	int rc = live_probe_build(attempt, &probe, &err);

	for (size_t i = 0; probe.kernel && i < ARRAY_LENGTH(reserves) && reserves[i] < claimed;
	     i++) {
		size_bytes = claimed - reserves[i];
		rc = fill_local_memory(attempt, &probe, size_bytes, &err);
		if (rc >= 0)
			break;
	}
	conclude_filling(attempt, rc, "filled", size_bytes, &err);
}

static int run_on_buffer(const struct live_attempt *attempt, struct live_probe *probe,
			 size_t size_bytes, const void *contents, uint32_t words, struct error *err)
{
	cl_mem buffer = NULL;
	int rc = live_probe_build(attempt, probe, err);

	opencl_doing("clCreateBuffer of %s", size_text(size_bytes).text);
	if (rc >= 0)
		rc = opencl_buffer(attempt->session, size_bytes, contents, &buffer, err);
	if (rc >= 0)
		rc = opencl_check(cl.clSetKernelArg(probe->kernel, 1, sizeof(buffer), &buffer),
				  "clSetKernelArg", err);
	if (rc >= 0)
		rc = count_good_words(attempt, probe, words, err);
	if (buffer)
		cl.clReleaseMemObject(buffer);
	return rc;
}

void attempt_constant_buffer(const struct live_attempt *attempt)
{
	/* A word of every 64 KiB at least, and the last, in a time that no watchdog minds. */
	struct live_probe probe = {
		.source = PATTERN_SOURCE
		"kernel void probe(global uint *cells, constant uint *words) {\n"
		"	uint count = cells[0], step = count / 16384 + 1, bad = 0;\n"
		"	for (uint i = (count - 1) % step; i < count; i += step) "
		"bad += words[i] != PATTERN(i);\n"
		"	cells[1] = count - bad;\n"
		"}\n"
	};
	size_t size_bytes =
		MIN(claimant_number(attempt->device, attempt->query), MOST_FILLED_BYTES);
	size_t count = size_bytes / sizeof(uint32_t);
	uint32_t *words = memory_alloc(count + 1, sizeof(*words));
	struct error err;

	for (size_t i = 0; i < count; i++)
		words[i] = PATTERN(i);
	conclude_filling(attempt, run_on_buffer(attempt, &probe, size_bytes, words, count, &err),
			 "read", size_bytes, &err);
	free(words);
}

/* Drivers allocate lazily, so the kernel touches places all over it, the last word among them. */
void attempt_allocation(const struct live_attempt *attempt)
{
	size_t size_bytes = claimant_number(attempt->device, attempt->query);
	size_t last = size_bytes / sizeof(uint32_t) - 1;
	const char *suffix = last > UINT32_MAX ? "UL" : "U";
	char *source = text_format(
		"%s#define PLACE(i) (%zu%s - (i) * %zu%s)\n"
		"kernel void probe(global uint *cells, volatile global uint *words) {\n"
		"	uint count = cells[0], good = 0;\n"
		"	for (uint i = 0; i < count; i++) words[PLACE(i)] = PATTERN(i);\n"
		"	for (uint i = 0; i < count; i++) good += words[PLACE(i)] == PATTERN(i);\n"
		"	cells[1] = good;\n"
		"}\n",
		PATTERN_SOURCE, last, suffix, last / (TOUCHED_PLACES - 1), suffix);
	struct error err;
	int rc = run_on_buffer(attempt, &(struct live_probe){ .source = source }, size_bytes, NULL,
			       TOUCHED_PLACES, &err);

	conclude_filling(attempt, rc, "reached across", size_bytes, &err);
	free(source);
}

static size_t count_whole_lines(int fd, const char *filler)
{
	size_t count = 0;
	char *text = NULL;

	if (lseek(fd, 0, SEEK_SET) < 0 || file_read_fd(fd, 2 * MOST_FILLED_BYTES, &text, NULL) < 0)
		return 0;
	for (char *rest = text; rest;)
		count += text_ends_with(strsep(&rest, "\n"), filler);
	free(text);
	return count;
}

/* Drivers print to the standard output of the process, which in the child is ours to redirect. */
void attempt_printf(const struct live_attempt *attempt)
{
	uint64_t claimed = claimant_number(attempt->device, attempt->query);
	size_t filled_bytes = MIN(claimed, MOST_FILLED_BYTES);
	uint32_t lines = (filled_bytes - filled_bytes / 16) / PRINTED_LINE_BYTES;
	char filler[PRINTED_LINE_BYTES - 8] = "";
	char *required = text_format("all %u lines of %d bytes, in a buffer of %s", lines,
				     PRINTED_LINE_BYTES, size_text(claimed).text);
	struct live_probe probe = { .data = &lines, .data_bytes = sizeof(lines) };
	int fd = memfd_create("printf", MFD_CLOEXEC);
	struct error err;
	char *source;

	memset(filler, 'x', sizeof(filler) - 1);
	probe.source = source =
		text_format("kernel void probe(global uint *lines) {\n"
			    "	for (uint i = 0; i < *lines; i++) printf(\"%%08u%s\\n\", i);\n"
			    "}\n",
			    filler);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0) {
		ATTEMPT_CONCLUDE(attempt, TRUTH_UNKNOWN, NULL, "cannot catch the output: %m");
	} else if (live_probe_run(attempt, &probe, &err) < 0) {
		ATTEMPT_CONCLUDE(attempt, TRUTH_NO, required, "%s", err.message);
	} else {
		size_t arrived;

		cl.clFinish(attempt->session->queue);
		fflush(stdout);
		arrived = count_whole_lines(fd, filler);
		ATTEMPT_CONCLUDE(attempt, truth_of(arrived == lines), required,
				 "%zu of %u lines arrived (%s)", arrived, lines,
				 size_text(arrived * PRINTED_LINE_BYTES).text);
	}
	if (fd >= 0)
		close(fd);
	free(source);
	free(required);
}

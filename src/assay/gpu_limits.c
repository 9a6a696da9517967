#include "assay/gpu_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "assay/devices.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "limits/gpu/suite.h"
#include "result/json.h"
#include "verdict/gpu/roofs.h"

static const char *const table_ids[] = { "gpu_devices", "flops",   "integer_ops",
					 "bandwidth",	"latency", "cache_levels" };

/* Returns whether `from` has limits for a device of that name. */
static bool take(const struct document *from, const struct gpu_device *device,
		 struct document *limits)
{
	const char *id = gpu_roofs_measured_as(from, device->name);

	for (size_t i = 0; id && i < ARRAY_LENGTH(table_ids); i++) {
		const struct table *table = document_table(from, table_ids[i]);
		struct row_list rows = table_rows_with(table, "device", id);

		for (size_t j = 0; j < rows.count; j++)
			table_copy_row(document_add_table(limits, table->id, table->title,
							  table->columns, table->column_count),
				       rows.rows[j]);
	}
	return id;
}

static bool take_kept(const char *path, const struct gpu_device *device, struct document *limits)
{
	struct document *kept = NULL;
	struct error ignored;
	bool is_there =
		path && document_load(path, &kept, &ignored) == 0 && take(kept, device, limits);

	if (is_there)
		document_set_condition_real(limits, "gpu_limits_age_seconds",
					    difftime(time(NULL), document_started(kept)));
	document_free(kept);
	return is_there;
}

/* NULL if there is no cache folder. */
static char *kept_path(const struct gpu_capture *capture, const struct gpu_device *device)
{
	struct utsname system;
	struct error ignored;
	char *key, *name, *path = NULL;

	uname(&system);
	key = text_format("%s; %s; %" PRIu64 " units; CUDA %u; hwassay %s", system.nodename,
			  device->name, device->facts.units,
			  gpu_capture_tools(capture)->driver_version, HWASSAY_VERSION);
	name = text_format("gpu-limits-%016" PRIx64 ".json", text_hash(key));
	file_cache_path(name, &path, &ignored);
	free(name);
	free(key);
	return path;
}

/* NVIDIA's OpenCL numbers its devices as CUDA does. Another of the same kind may be someone else's.
 */
static const struct opencl_device *find_twin(const struct opencl_list *list,
					     const struct gpu_device *device)
{
	const struct opencl_device *twin = NULL;

	for (size_t i = 0; i < list->platform_count; i++) {
		for (size_t j = 0; j < list->platforms[i].device_count; j++) {
			const struct opencl_device *other = &list->platforms[i].devices[j];

			if (text_equal(other->facts.identity.name, device->name) &&
			    (!twin || j == device->facts.ordinal))
				twin = other;
		}
	}
	return twin;
}

static bool is_fit_to_keep(const struct document *measured)
{
	for (size_t i = 0; i < measured->finding_count; i++)
		if (measured->findings[i].level != FINDING_NOTE)
			return false;
	for (size_t i = 0; i < measured->table_count; i++)
		for (size_t j = 0; j < measured->tables[i]->row_count; j++)
			if (!text_equal(measured->tables[i]->id, "latency") &&
			    row_is_marked(measured->tables[i]->rows[j], "disturbed"))
				return false;
	return true;
}

static int measure(const struct gpu_device *device, const char *path, struct document *limits,
		   struct error *err)
{
	struct document *measured = document_new(NULL);
	const struct opencl_device *twin;
	struct opencl_list list;
	struct error ignored;
	int rc = opencl_list_devices(NULL, &list, err);

	if (rc == 0) {
		twin = find_twin(&list, device);
		rc = twin ? gpu_measure(twin, &devices_roofline_tests, measured, err) :
			    error_set(err, ENOTSUP,
				      "they are measured through OpenCL, which doesn't list it");
		opencl_list_release(&list);
	}
	if (rc == 0 && path && is_fit_to_keep(measured))
		document_save(measured, path, &ignored);
	document_absorb(limits, measured);
	document_free(measured);
	return rc;
}

/* The ranks of a launch measure in turn, and all but the first find the limits kept. */
static int take_lock(void)
{
	struct error ignored;
	char *path = NULL;
	int fd = file_cache_path("gpu-limits.lock", &path, &ignored) == 0 ?
			 open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) :
			 -1;

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	free(path);
	return fd;
}

static void find(const struct gpu_capture *capture, const struct gpu_device *device, bool fresh,
		 bool may_measure, struct document *limits)
{
	char *path = kept_path(capture, device);
	struct error err = { "the program was interrupted" };
	int lock_fd = may_measure ? take_lock() : -1;

	if ((fresh || !take_kept(path, device, limits)) &&
	    (!may_measure || measure(device, path, limits, &err) < 0))
		document_add_remark(
			limits, FINDING_NOTE, "gpu-limits-claimed",
			"The limits of %s were not measured (%s), so its claimed peaks stand in.",
			device->name, err.message);
	if (lock_fd >= 0)
		close(lock_fd);
	free(path);
}

static bool is_first_of_its_kind(const struct gpu_recording *recording, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (text_equal(recording->devices[i]->name, recording->devices[index]->name))
			return false;
	return true;
}

void gpu_limits_find(const struct gpu_capture *capture, const struct limits_source *source,
		     bool may_measure, struct document *limits)
{
	const struct gpu_recording *recording = gpu_capture_recording(capture);

	for (size_t i = 0; i < recording->device_count; i++) {
		const struct gpu_device *device = recording->devices[i];

		if (device->facts.units && is_first_of_its_kind(recording, i) &&
		    !take(source->saved, device, limits))
			find(capture, device, source->fresh, may_measure, limits);
	}
}

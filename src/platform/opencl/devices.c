#include "platform/opencl/devices.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "platform/host/sysfs.h"
#include "platform/opencl/channel.h"
#include "platform/opencl/nodes.h"
#include "platform/opencl/survey.h"

#if HAVE_OPENCL

/* Where the data about `subject` go, among the platforms from `first` on. NULL to drop them. */
static char **details_of(struct opencl_list *list, size_t first,
			 const struct channel_record *record)
{
	struct channel_subject subject;
	struct opencl_platform *platform;

	if (record->size_bytes != sizeof(subject))
		return NULL;
	memcpy(&subject, record->bytes, sizeof(subject));
	if (subject.platform < 0)
		return list->loader_details ? NULL : &list->loader_details;
	if (first + subject.platform >= list->platform_count)
		return NULL;
	platform = &list->platforms[first + subject.platform];
	if (subject.device < 0)
		return &platform->details;
	if ((size_t)subject.device >= platform->device_count)
		return NULL;
	return &platform->devices[subject.device].details;
}

static void receive(struct opencl_list *list, const struct opencl_driver *driver,
		    const struct channel *channel)
{
	size_t first = list->platform_count;
	struct opencl_platform *platform = NULL;
	char **details = NULL;
	struct channel_record record;

	for (size_t cursor = 0; channel_next(channel, &cursor, &record);) {
		if (record.kind == CHANNEL_PLATFORM) {
			platform = ARRAY_APPEND(list->platforms, list->platform_count);
			platform->driver = driver;
			platform->index_in_driver = list->platform_count - 1 - first;
			snprintf(platform->name, sizeof(platform->name), "%.*s",
				 (int)record.size_bytes, record.bytes);
		} else if (record.kind == CHANNEL_DEVICE && platform &&
			   record.size_bytes == sizeof(struct opencl_facts)) {
			struct opencl_device *device =
				ARRAY_APPEND(platform->devices, platform->device_count);

			memcpy(&device->facts, record.bytes, record.size_bytes);
		} else if (record.kind == CHANNEL_SUBJECT) {
			details = details_of(list, first, &record);
		} else if (record.kind == CHANNEL_DATA && details) {
			text_append(details, "%.*s", (int)record.size_bytes, record.bytes);
		}
	}
}

static void note_failure(struct opencl_list *list, const struct opencl_driver *driver, int rc,
			 const struct error *failure)
{
	const char *library = driver->library;
	char *remedy = driver->icd_path ?
			       text_format("Reinstall or update the driver, or remove %s",
					   driver->icd_path) :
			       NULL;

	if (rc == -EOWNERDEAD || rc == -ETIMEDOUT)
		opencl_drivers_add_problem(&list->drivers,
					   rc == -ETIMEDOUT ? "driver-hung" : "driver-crashed",
					   library, text_copy(failure->message), remedy);
	else if (rc == -ELIBACC)
		opencl_drivers_add_problem(&list->drivers, "driver-not-loadable", library,
					   text_format("%s names %s, which can't be loaded: %s",
						       driver->icd_path ?: "the search for drivers",
						       library, failure->message),
					   remedy);
	else
		opencl_drivers_add_problem(
			&list->drivers, "driver-failed", library,
			text_format("the OpenCL driver %s: %s", library, failure->message), remedy);
}

static void note_outcome(struct opencl_list *list, const struct opencl_driver *driver,
			 const struct channel *channel, bool has_platforms)
{
	const char *library = driver->library;
	struct error failure;
	int rc = channel_outcome(channel, library, &failure);

	if (rc < 0)
		note_failure(list, driver, rc, &failure);
	else if (!has_platforms)
		opencl_drivers_add_problem(
			&list->drivers, "driver-without-platform", library,
			text_format(
				"the OpenCL driver %s loads but offers no platform, as when its "
				"hardware or kernel module is absent",
				library),
			NULL);
	else if (!driver->icd_path)
		opencl_drivers_add_problem(
			&list->drivers, "driver-not-registered", library,
			text_format("%s is installed but no .icd file names it: hwassay uses it "
				    "anyway, but other programs won't find it",
				    library),
			text_format("As root: mkdir -p /etc/OpenCL/vendors && echo %s > "
				    "/etc/OpenCL/vendors/%s.icd. Without root: export "
				    "OCL_ICD_VENDORS=%s",
				    library, driver->vendor, library));
}

static struct channel_record library_of(const struct channel *channel)
{
	struct channel_record record;

	for (size_t cursor = 0; channel_next(channel, &cursor, &record);)
		if (record.kind == CHANNEL_LIBRARY)
			return record;
	return (struct channel_record){ 0 };
}

/* Only loading shows that two names, such as libpocl.so.2 and libpocl.so.2.12.0, are one library.
 */
static bool repeats_earlier(const struct channel *channels, size_t index)
{
	struct channel_record own = library_of(&channels[index]);

	for (size_t i = 0; own.bytes && i < index; i++) {
		struct channel_record other = library_of(&channels[i]);

		if (other.bytes && other.size_bytes == own.size_bytes &&
		    memcmp(other.bytes, own.bytes, own.size_bytes) == 0)
			return true;
	}
	return false;
}

static int ask_drivers(const struct opencl_visitor *visitor, struct opencl_list *list,
		       struct error *err)
{
	size_t count = list->drivers.count;
	struct opencl_survey *surveys = memory_alloc(count, sizeof(*surveys));
	struct channel *channels = memory_alloc(count, sizeof(*channels));
	int rc;

	for (size_t i = 0; i < count; i++) {
		surveys[i] = (struct opencl_survey){ list->drivers.items[i].library, visitor };
		channels[i] = (struct channel){ .work = survey_driver,
						.context = &surveys[i],
						.patience_seconds = visitor->patience_seconds };
	}
	rc = channel_run(channels, count, err);
	for (size_t i = 0; i < count; i++) {
		size_t before = list->platform_count;

		if (rc >= 0 && !repeats_earlier(channels, i)) {
			receive(list, &list->drivers.items[i], &channels[i]);
			note_outcome(list, &list->drivers.items[i], &channels[i],
				     list->platform_count > before);
		}
	}
	for (size_t i = 0; i < count; i++)
		free(channels[i].job.output);
	free(channels);
	free(surveys);
	return rc;
}

static int count_kind(const struct opencl_platform *platform, enum opencl_kind kind)
{
	int count = 0;

	for (size_t i = 0; i < platform->device_count; i++)
		count += platform->devices[i].facts.kind == kind;
	return count;
}

static int compare_platforms(const void *left, const void *right)
{
	const struct opencl_platform *a = left;
	const struct opencl_platform *b = right;
	const int differences[] = {
		!a->driver->icd_path - !b->driver->icd_path,
		count_kind(b, OPENCL_GPU) - count_kind(a, OPENCL_GPU),
		count_kind(b, OPENCL_CPU) - count_kind(a, OPENCL_CPU),
		(int)b->device_count - (int)a->device_count,
		(int)(a->driver - b->driver),
		(int)a->index_in_driver - (int)b->index_in_driver,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(differences); i++)
		if (differences[i])
			return differences[i];
	return 0;
}

static void number_platforms(struct opencl_list *list)
{
	if (list->platform_count && !list->drivers.keeps_order)
		qsort(list->platforms, list->platform_count, sizeof(*list->platforms),
		      compare_platforms);
	for (unsigned p = 0; p < list->platform_count; p++) {
		struct opencl_platform *platform = &list->platforms[p];

		platform->index = p;
		for (unsigned d = 0; d < platform->device_count; d++) {
			struct opencl_device *device = &platform->devices[d];

			device->index = d;
			device->platform = platform;
			snprintf(device->id, sizeof(device->id), "%u:%u", p, d);
		}
	}
}

int opencl_list_devices(const struct opencl_visitor *visitor, struct opencl_list *list,
			struct error *err)
{
	static const struct opencl_visitor nobody;
	int rc;

	*list = (struct opencl_list){ 0 };
	opencl_drivers_find(&list->drivers);
	gpu_nodes_check_access(sysfs_root(), &list->drivers);
	rc = ask_drivers(visitor ? visitor : &nobody, list, err);
	if (rc < 0)
		opencl_list_release(list);
	number_platforms(list);
	return rc;
}

#else

int opencl_list_devices(const struct opencl_visitor *visitor, struct opencl_list *list,
			struct error *err)
{
	(void)visitor;
	(void)err;
	*list = (struct opencl_list){ 0 };
	opencl_drivers_add_problem(&list->drivers, "opencl-not-built", NULL,
				   text_copy("this hwassay was built without OpenCL"),
				   text_copy("Install opencl-c-headers and build it again"));
	return 0;
}

#endif

void opencl_list_release(struct opencl_list *list)
{
	for (size_t p = 0; p < list->platform_count; p++) {
		for (size_t d = 0; d < list->platforms[p].device_count; d++)
			free(list->platforms[p].devices[d].details);
		free(list->platforms[p].devices);
		free(list->platforms[p].details);
	}
	free(list->platforms);
	free(list->loader_details);
	opencl_drivers_release(&list->drivers);
	*list = (struct opencl_list){ 0 };
}

#include "usage/gpu/log_devices.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

#define MOST_DEVICES 256

/* In no real process, since a PCI address has 48 bits. */
#define IDENTITY_OF_UNKNOWN (1ULL << 63)

struct known_device {
	struct cuda_log_device facts;
	char *name;
	struct gpu_device *used;
};

static struct known_device *known_device(struct gpu_log_devices *devices, uint64_t ordinal)
{
	struct known_device *known = map_get(&devices->by_ordinal, ordinal %= MOST_DEVICES);

	if (!known) {
		known = memory_alloc(1, sizeof(*known));
		known->facts.ordinal = ordinal;
		known->facts.identity = IDENTITY_OF_UNKNOWN + ordinal;
		map_put(&devices->by_ordinal, ordinal, known);
	}
	return known;
}

/* The driver's own work may have used it before the program made it known. */
void gpu_log_devices_describe(struct gpu_log_devices *devices, const struct cuda_log_device *facts,
			      const char *name)
{
	struct known_device *known = known_device(devices, facts->ordinal);

	free(known->name);
	known->name = text_copy(name);
	known->facts = *facts;
	if (known->used && !known->used->facts.units) {
		free(known->used->name);
		known->used->name = text_to_printable(name);
		known->used->facts = *facts;
	}
}

struct gpu_device *gpu_log_devices_use(struct gpu_log_devices *devices, uint64_t ordinal,
				       struct gpu_recording *recording)
{
	struct known_device *known = known_device(devices, ordinal);

	if (!known->used)
		known->used = gpu_recording_device(recording, &known->facts, known->name ?: "GPU");
	return known->used;
}

static void free_known_device(void *value)
{
	free(((struct known_device *)value)->name);
	free(value);
}

void gpu_log_devices_release(struct gpu_log_devices *devices)
{
	map_clear(&devices->by_ordinal, free_known_device);
}

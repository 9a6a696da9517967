/* The tests, one for each gpu_test. Each adds its rows to rig->document and leaves the rig working.
 */
#pragma once

#include "limits/gpu/rig.h"

/* Wakes the device, checks its timer, finds its clock and adds its row to `gpu_devices`. Leaves the
 * rig stopped if the device can't run the simplest kernel. */
void gpu_warm_up(struct gpu_rig *rig);

void gpu_test_flops(struct gpu_rig *rig);
void gpu_test_integer(struct gpu_rig *rig);
void gpu_test_matrix(struct gpu_rig *rig);
void gpu_test_warpgroups(struct gpu_rig *rig); /* a part of that */
void gpu_test_latency(struct gpu_rig *rig);
void gpu_test_stream(struct gpu_rig *rig);
void gpu_test_cache(struct gpu_rig *rig);
void gpu_test_local(struct gpu_rig *rig);
void gpu_test_transfer(struct gpu_rig *rig);
void gpu_test_launch(struct gpu_rig *rig);
void gpu_test_units(struct gpu_rig *rig);
void gpu_test_instructions(struct gpu_rig *rig);

/* Fills rig->levels, unless the latency test has. Adds no rows. */
void gpu_find_levels(struct gpu_rig *rig);

/* Sends the parent what rig->document holds, and starts a new one. */
void gpu_send_rows(struct gpu_rig *rig);

/* The source of spin.cl, which also holds the kernel `tick`. */
extern const char embedded_spin_cl[];

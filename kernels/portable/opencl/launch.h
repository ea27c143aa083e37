// What an executor and a model's OpenCL kernel agree on.
#ifndef DM_OPENCL_LAUNCH_H
#define DM_OPENCL_LAUNCH_H

#include "../fault.h"
#include "../port.h"

// The kernel's first argument. Its buffers follow.
typedef struct {
  dm_u64 seed, first_address;
  dm_u32 count, copies;
  int is_sobol, map_bins, components, band, box, pinned_axes, wants_values, unused;
} dm_launch;

// A binned sum that work items add to without a lock. The digits of place k go to `places[k % 3]`,
// which holds k in its top bits and their sum, plus a bias, in the rest. A higher place simply
// takes the word over: the place that it evicts is one that the sum would drop anyway.
typedef struct {
  dm_u64 magnitude;
  dm_u64 places[3];
} dm_cell;

#define DM_PLACE_SHIFT 57
#define DM_PLACE_BIAS ((dm_u64)1 << 56)

typedef struct {
  dm_u32 first_faulty;  // counted from the launch's first sample
  dm_u32 overflowed;    // a cell is too full: try fewer samples
  dm_fault fault;       // reliable only after a launch of one sample
} dm_launch_report;

#endif

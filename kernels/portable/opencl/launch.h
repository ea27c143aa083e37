// What an executor and a model's OpenCL kernels agree on.
#ifndef DM_OPENCL_LAUNCH_H
#define DM_OPENCL_LAUNCH_H

#include "../fault.h"
#include "../port.h"

// The kinds of proposal. DM_PROPOSALS is the sum of those that a build of the kernels can run.
#define DM_PLAIN_PROPOSAL 1
#define DM_MAP_PROPOSAL 2
#define DM_MIXTURE_PROPOSAL 4
#define DM_LATTICE_PROPOSAL 8
#define DM_EVERY_PROPOSAL 15

// Each kernel's first argument. Its buffers follow.
typedef struct {
  dm_u64 seed;
  dm_u32 pieces, work_items;
  int is_sobol, map_bins, components, band, has_boxes, pinned_axes, wants_values;
  int has_links, excuses_failures, box_size, wants_raw_values, has_variants;
  int has_lattice, lattice_order;
} dm_launch;

// The samples of a launch that lie in one strand. They have work items of their own, and copies of
// the model's cells: each work group adds to one copy.
typedef struct {
  dm_u64 first_address;
  dm_u32 first_sample, samples;  // counted from the launch's first sample
  dm_u32 first_work_item, work_items;
  dm_u32 first_copy, copies;
  dm_u32 box, first_scramble;
} dm_piece;

// A binned sum that work items add to without a lock. The digits of place k go to `places[k % 3]`,
// which holds k in its top bits and their sum, plus a bias, in the rest. A higher place simply
// takes the word over: the place that it evicts is one that the sum would drop anyway.
typedef struct {
  dm_u64 magnitude;
  dm_u64 places[3];
} dm_cell;

#define DM_PLACE_SHIFT 57
#define DM_PLACE_BIAS ((dm_u64)1 << 56)
// A place holds less than 2^55, so that this many add up within 64 bits.
#define DM_MOST_COPIES 256

// A binned sum in plain form: the largest term's magnitude, and the sums of digits.
typedef struct {
  dm_i64 magnitude, high, middle, low;
} dm_total;

typedef struct {
  dm_u32 first_faulty;  // counted from the launch's first sample
  dm_u32 overflowed;    // a cell is too full: try fewer samples
  dm_fault fault;       // reliable only after a launch of one sample
} dm_launch_report;

#endif

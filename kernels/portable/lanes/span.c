// Keeps the lanes supplied with a span's samples, and makes their draws and tallies.
#include "../digits.h"
#include "../philox.h"
#include "lanes.h"

static void dm_draw_sparse(dm_lanes* lanes, dm_u64 mask) {
  _Alignas(64) dm_u64 addresses[DM_LANES / 4] = {0}, blocks[DM_LANES / 4] = {0};
  _Alignas(64) double low[DM_LANES / 4], high[DM_LANES / 4];
  const dm_u64 seed = lanes->span->seed;
  long count = 0;
  DM_EACH_LANE_IN(mask) {
    addresses[count] = lanes->addresses[lane];
    blocks[count++] = lanes->blocks[lane]++;
  }
  DM_EACH_LANE_UP_TO(count) {
    const dm_block128 bits = dm_philox(seed, addresses[lane], blocks[lane]);
    low[lane] = dm_open_unit(bits.low);
    high[lane] = dm_open_unit(bits.high);
  }
  count = 0;
  DM_EACH_LANE_IN(mask) {
    lanes->third_last[lane] = lanes->last[lane];
    lanes->second_last[lane] = low[count];
    lanes->last[lane] = high[count++];
  }
}

// A choice without a branch, which would become a slow masked store.
DM_INLINE double dm_either(dm_u64 bits, double first, double second) {
  return bits ? first : second;
}

// Two more draws for every lane that has room, whether it needs them yet or not. So lanes that have
// drawn different counts still use all that a vector makes.
static void dm_draw_more(dm_lanes* lanes) {
  const dm_u64 mask = lanes->running & ~lanes->has_two, seed = lanes->span->seed;
  const long width = lanes->width;
  lanes->has_two |= mask;
  if (DM_IS_SPARSE(mask, width)) return dm_draw_sparse(lanes, mask);
  DM_EACH_LANE_UP_TO(width) {
    const dm_u64 draws = mask & dm_lane_bits[lane];
    const dm_block128 bits = dm_philox(seed, lanes->addresses[lane], lanes->blocks[lane]);
    const double last = lanes->last[lane];
    lanes->blocks[lane] += draws != 0;
    lanes->third_last[lane] = dm_either(draws, last, lanes->third_last[lane]);
    lanes->second_last[lane] = dm_either(draws, dm_open_unit(bits.low), lanes->second_last[lane]);
    lanes->last[lane] = dm_either(draws, dm_open_unit(bits.high), last);
  }
}

void dm_row_uniform(dm_lanes* lanes, dm_u64 mask, double* restrict draws) {
  if (mask & ~(lanes->has_one | lanes->has_two)) dm_draw_more(lanes);
  const dm_u64 has_one = lanes->has_one, has_two = lanes->has_two;
  const long width = lanes->width;
  lanes->has_one ^= mask;
  lanes->has_two &= has_one | ~mask;
  if (!(mask & has_two) || !(mask & has_one)) {
    const double* row = mask & has_two ? lanes->second_last : lanes->last;
    DM_EACH_LANE_UP_TO(width) draws[lane] = row[lane];
    return;
  }
  DM_EACH_LANE_UP_TO(width) {
    const dm_u64 bit = dm_lane_bits[lane];
    const double of_more =
        dm_either(has_one & bit, lanes->third_last[lane], lanes->second_last[lane]);
    draws[lane] = dm_either(has_two & bit, of_more, lanes->last[lane]);
  }
}

void dm_row_tally(dm_lanes* lanes, dm_u64 mask, const int* slots, const double* values) {
  const dm_span* span = lanes->span;
  int listed_slots[DM_LANES], count = 0;
  double weighted[DM_LANES];
  DM_EACH_LANE_IN(mask) {
    listed_slots[count] = slots[lane];
    weighted[count++] = dm_weighted(values[lane], span->weights[lanes->samples[lane]]);
  }
  span->add_tallies(span->executor, listed_slots, weighted, count);
}

// All that a lane has in the model's own rows and masks.
typedef struct {
  double (*wide)[DM_LANES];
  int (*narrow)[DM_LANES];
  dm_u64* waiting;
} dm_rows;

DM_INLINE void dm_move_bit(dm_u64* mask, int from, int to) {
  *mask = (*mask & ~(1ul << from | 1ul << to)) | (*mask >> from & 1) << to;
}

static void dm_move_lane(dm_lanes* lanes, dm_rows rows, int from, int to) {
  for (int row = 0; row < dm_sweep_layout.wide_rows; row++)
    rows.wide[row][to] = rows.wide[row][from];
  for (int row = 0; row < dm_sweep_layout.narrow_rows; row++) {
    rows.narrow[row][to] = rows.narrow[row][from];
  }
  for (int loop = 0; loop < dm_sweep_layout.loops; loop++)
    dm_move_bit(rows.waiting + loop, from, to);
  lanes->addresses[to] = lanes->addresses[from];
  lanes->blocks[to] = lanes->blocks[from];
  lanes->third_last[to] = lanes->third_last[from];
  lanes->second_last[to] = lanes->second_last[from];
  lanes->last[to] = lanes->last[from];
  lanes->samples[to] = lanes->samples[from];
  dm_move_bit(&lanes->has_one, from, to);
  dm_move_bit(&lanes->has_two, from, to);
  dm_move_bit(&lanes->running, from, to);
}

// When no samples are left to start, the last ones close ranks, so that fewer vectors run.
static void dm_close_ranks(dm_lanes* lanes, dm_rows rows) {
  const int width = (__builtin_popcountl(lanes->running) + DM_GROUP - 1) / DM_GROUP * DM_GROUP;
  if (width == lanes->width) return;
  lanes->width = width;
  DM_EACH_LANE_IN(lanes->running >> width << width) {
    dm_move_lane(lanes, rows, lane, __builtin_ctzl(~lanes->running));
  }
}

static void dm_end_samples(const dm_lanes* lanes, dm_rows rows, dm_u64 mask) {
  const long outputs = lanes->span->outputs;
  for (long output = 0; output < outputs; output++) {
    const double* row = rows.wide[dm_sweep_layout.outputs + output];
    double* values = lanes->span->values + output * DM_LANES;
    DM_EACH_LANE_IN(mask) {
      const dm_u64 sample = lanes->samples[lane];
      values[sample / DM_LANES * outputs * DM_LANES + sample % DM_LANES] = row[lane];
    }
  }
}

// Gives samples from `next` on to the free lanes, and returns the first that is left.
static int dm_start_samples(dm_lanes* lanes, dm_rows rows, int next) {
  const dm_span* span = lanes->span;
  const dm_u64 address = span->address;
  dm_u64 mask = ~lanes->running;
  for (int extra = __builtin_popcountl(mask) - (span->end - next); extra > 0; extra--) {
    mask ^= 1ul << 63 >> __builtin_clzl(mask);
  }
  DM_EACH_LANE_IN(mask) {
    lanes->addresses[lane] = address + next;
    lanes->blocks[lane] = 0;
    lanes->samples[lane] = next++;
  }
  const long axes = dm_sweep_layout.point ? span->axes : 0, stride = DM_ROOM_FOR(axes) * DM_LANES;
  for (long axis = 0; axis < axes; axis++) {
    double* row = rows.wide[dm_sweep_layout.point + axis];
    const double* points = span->points + axis * DM_LANES;
    DM_EACH_LANE_IN(mask) {
      const dm_u64 sample = lanes->samples[lane];
      row[lane] = points[sample / DM_LANES * stride + sample % DM_LANES];
    }
  }
  lanes->running |= rows.waiting[0] = mask;
  lanes->has_one &= ~mask;
  lanes->has_two &= ~mask;
  return next;
}

__attribute__((visibility("default"))) int dm_evaluate_span(const dm_span* span) {
  _Alignas(64) double wide[dm_sweep_layout.wide_rows][DM_LANES];
  _Alignas(64) int narrow[dm_sweep_layout.narrow_rows + 1][DM_LANES];
  dm_u64 slots[dm_sweep_layout.slots + 1], waiting[dm_sweep_layout.loops];
  // Idle lanes compute with what is there, and subnormal leftovers would slow them all.
  __builtin_memset(wide, 0, sizeof wide);
  __builtin_memset(narrow, 0, sizeof narrow);
  __builtin_memset(waiting, 0, sizeof waiting);
  const dm_rows rows = {wide, narrow, waiting};
  dm_lanes lanes = {.width = DM_LANES, .span = span};

  for (int next = span->begin; next < span->end || lanes.running;) {
    if (next < span->end) next = dm_start_samples(&lanes, rows, next);
    if (next == span->end) dm_close_ranks(&lanes, rows);
    if (!dm_sweep(&lanes, lanes.width, wide, narrow, slots, waiting, span->parameters,
                  span->data)) {
      return 0;
    }
    dm_u64 unfinished = 0;
    for (int loop = 0; loop < dm_sweep_layout.loops; loop++) unfinished |= waiting[loop];
    dm_end_samples(&lanes, rows, lanes.running & ~unfinished);
    lanes.running = unfinished;
  }
  return 1;
}

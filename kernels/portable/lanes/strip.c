// Keeps the lanes supplied with a strip's samples, and makes their draws and tallies.
#include "lanes.h"
#include "philox_rows.h"
#include "tallies.h"

#define DM_FOUR_BITS(first) 1ul << first, 2ul << first, 4ul << first, 8ul << first
#define DM_16_BITS(first) \
  DM_FOUR_BITS(first), DM_FOUR_BITS(first + 4), DM_FOUR_BITS(first + 8), DM_FOUR_BITS(first + 12)
const dm_u64 dm_lane_bits[DM_LANES] = {DM_16_BITS(0), DM_16_BITS(16), DM_16_BITS(32),
                                       DM_16_BITS(48)};

static __attribute__((noinline)) void dm_draw_pairs(const dm_lanes* lanes, long width,
                                                    const dm_u32* samples, const dm_u32* blocks,
                                                    double* firsts, double* seconds) {
  if (width <= DM_FEW)
    return dm_philox_rows(DM_FEW / DM_WORDS, lanes, samples, blocks, firsts, seconds);
  for (long lane = 0; lane < width; lane += 4 * DM_WORDS) {
    dm_philox_rows(4, lanes, samples + lane, blocks + lane, firsts + lane, seconds + lane);
  }
}

static void dm_draw_for_few(dm_lanes* lanes, dm_u64 mask) {
  _Alignas(64) dm_u32 samples[DM_FEW] = {0}, blocks[DM_FEW] = {0};
  _Alignas(64) double firsts[DM_FEW], seconds[DM_FEW];
  long count = 0;
  DM_EACH_LANE_IN(mask) {
    samples[count] = lanes->samples[lane];
    blocks[count++] = lanes->blocks[lane]++;
  }
  dm_draw_pairs(lanes, DM_FEW, samples, blocks, firsts, seconds);
  count = 0;
  DM_EACH_LANE_IN(mask) {
    lanes->third_last[lane] = lanes->last[lane];
    lanes->second_last[lane] = firsts[count];
    lanes->last[lane] = seconds[count++];
  }
}

// Both are read, so that the choice needs no masked access to memory, which is slow.
DM_INLINE double dm_either(dm_u64 bits, double first, double second) {
  return bits ? first : second;
}

// Two more draws for every lane that has room, whether it needs them yet or not. So lanes that have
// drawn different counts still use all that a vector makes.
static void dm_draw_more(dm_lanes* lanes) {
  const dm_u64 mask = lanes->running & ~lanes->has_two;
  const long width = lanes->width;
  lanes->has_two |= mask;
  if (DM_IS_SPARSE(mask, width)) return dm_draw_for_few(lanes, mask);
  if (mask == lanes->running) {
    if (mask & lanes->has_one)
      DM_EACH_LANE_UP_TO(width) lanes->third_last[lane] = lanes->last[lane];
    dm_draw_pairs(lanes, width, lanes->samples, lanes->blocks, lanes->second_last, lanes->last);
    for (int lane = 0; lane < DM_LANES; lane += DM_WORDS) *(dm_words*)(lanes->blocks + lane) += 1;
    return;
  }
  _Alignas(64) double firsts[DM_LANES], seconds[DM_LANES];
  dm_draw_pairs(lanes, width, lanes->samples, lanes->blocks, firsts, seconds);
  DM_EACH_LANE_UP_TO(width) {
    const dm_u64 draws = mask & dm_lane_bits[lane];
    const double last = lanes->last[lane];
    lanes->blocks[lane] += draws != 0;
    lanes->third_last[lane] = dm_either(draws, last, lanes->third_last[lane]);
    lanes->second_last[lane] = dm_either(draws, firsts[lane], lanes->second_last[lane]);
    lanes->last[lane] = dm_either(draws, seconds[lane], last);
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
  for (int row = 0; row < dm_lap_layout.wide_rows; row++) rows.wide[row][to] = rows.wide[row][from];
  for (int row = 0; row < dm_lap_layout.narrow_rows; row++) {
    rows.narrow[row][to] = rows.narrow[row][from];
  }
  for (int loop = 0; loop < dm_lap_layout.loops; loop++) dm_move_bit(rows.waiting + loop, from, to);
  lanes->blocks[to] = lanes->blocks[from];
  lanes->tallies_done[to] = lanes->tallies_done[from];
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
  const dm_u64 outputs = lanes->strip->outputs;
  double* all_values = lanes->strip->values;
  double(*results)[DM_LANES] = rows.wide + dm_lap_layout.outputs;
  DM_EACH_LANE_IN(mask) {
    const dm_u64 sample = lanes->samples[lane];
    double* values = all_values + (sample & -DM_LANES) * outputs + sample % DM_LANES;
    for (dm_u64 output = 0; output < outputs; output++)
      values[output * DM_LANES] = results[output][lane];
  }
}

// Gives samples from `next` on to the free lanes, and returns the first that is left.
static int dm_start_samples(dm_lanes* lanes, dm_rows rows, int next) {
  const dm_strip* strip = lanes->strip;
  dm_u64 mask = ~lanes->running;
  for (int extra = __builtin_popcountl(mask) - (strip->end - next); extra > 0; extra--) {
    mask ^= 1ul << 63 >> __builtin_clzl(mask);
  }
  // Samples of equal length end together, and then the next block's rows can be copied whole.
  const int takes_block = mask == ~0ul && next % DM_LANES == 0;
  DM_EACH_LANE_IN(mask) {
    lanes->blocks[lane] = lanes->tallies_done[lane] = 0;
    lanes->samples[lane] = next++;
  }
  const long axes = dm_lap_layout.point ? strip->axes : 0, stride = DM_ROOM_FOR(axes) * DM_LANES;
  for (long axis = 0; axis < axes; axis++) {
    double* row = rows.wide[dm_lap_layout.point + axis];
    const double* points = strip->points + axis * DM_LANES;
    if (takes_block) {
      __builtin_memcpy(row, points + (next / DM_LANES - 1) * stride, sizeof *rows.wide);
      continue;
    }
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

__attribute__((visibility("default"))) int dm_evaluate_strip(const dm_strip* strip) {
  _Alignas(64) double wide[dm_lap_layout.wide_rows][DM_LANES];
  _Alignas(64) int narrow[dm_lap_layout.narrow_rows + 1][DM_LANES];
  dm_u64 slots[dm_lap_layout.slots + 1], waiting[dm_lap_layout.loops];
  // Idle lanes compute with what is there, and subnormal leftovers would slow them all.
  __builtin_memset(wide, 0, sizeof wide);
  __builtin_memset(narrow, 0, sizeof narrow);
  __builtin_memset(waiting, 0, sizeof waiting);
  const dm_rows rows = {wide, narrow, waiting};
  int bin_count = 1;
  while (bin_count < strip->slots - strip->outputs && bin_count < DM_MOST_BINS) bin_count *= 2;
  dm_bin bins[bin_count];
  __builtin_memset(bins, 0, sizeof bins);
  dm_lanes lanes = {.width = DM_LANES, .strip = strip, .bins = bins, .bin_count = bin_count};
  for (dm_u32 round = 0; round < 10; round++) {
    lanes.keys[round][0] = (dm_u32)strip->seed + round * DM_PHILOX_KEY_STEP_A;
    lanes.keys[round][1] = (dm_u32)(strip->seed >> 32) + round * DM_PHILOX_KEY_STEP_C;
  }

  // A lap takes as long for one lane as scalar code does for several samples. If lengths have a
  // heavy tail, the last two may be most of the work, so they start again alone.
  for (int next = strip->begin; next < strip->end || __builtin_popcountl(lanes.running) > 2;) {
    if (next < strip->end) next = dm_start_samples(&lanes, rows, next);
    if (next == strip->end) dm_close_ranks(&lanes, rows);
    if (!dm_lap(&lanes, lanes.width, wide, narrow, slots, waiting, strip->parameters,
                strip->data)) {
      return 0;
    }
    dm_u64 unfinished = 0;
    for (int loop = 0; loop < dm_lap_layout.loops; loop++) unfinished |= waiting[loop];
    dm_end_samples(&lanes, rows, lanes.running & ~unfinished);
    lanes.running = unfinished;
  }
  DM_EACH_LANE_IN(lanes.running) {
    strip->finish_alone(strip->executor, lanes.samples[lane], lanes.tallies_done[lane]);
  }
  dm_hand_on_all(&lanes);
  return 1;
}

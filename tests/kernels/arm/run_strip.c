// Runs an Arm build of a model across lanes, under an emulator. It reads the parameters and then
// the data from standard input, and writes each sample's weighted outputs. It needs no C headers.
#include "kernels/portable/cpu/block.h"
#include "kernels/portable/digits.h"

long read(int descriptor, void* bytes, unsigned long size);
long write(int descriptor, const void* bytes, unsigned long size);
void _exit(int status);

static double input[1 << 16];
static _Alignas(64) double points[BLOCKS][DM_ROOM_FOR(AXES) * DM_LANES], weights[BLOCKS][DM_LANES];
static _Alignas(64) double values[BLOCKS][OUTPUTS][DM_LANES];

static void ignore_sum(void* executor, int slot, const dm_block_sum* sum) {}

static void ignore_tally(void* executor, int lane, int slot, double value) {}

static dm_block block_at(int number) {
  return (dm_block){.plan = {.seed = SEED, .axes = AXES},
                    .address = number * DM_LANES,
                    .data = input + PARAMETERS,
                    .parameters = input,
                    .points = points[number],
                    .weights = weights[number],
                    .values = values[number][0],
                    .add_tally = ignore_tally};
}

static void finish_alone(void* executor, int sample, dm_u64 tallies_done) {
  const dm_block block = block_at(sample / DM_LANES);
  dm_evaluate(&block, sample % DM_LANES, sample % DM_LANES + 1);
}

void _start(void) {
  for (long at = 0, count; (count = read(0, (char*)input + at, sizeof input - at)) > 0;)
    at += count;
  const double* data = input + PARAMETERS;
  for (int i = 0; i < BLOCKS; i++) {
    const dm_block block = block_at(i);
    dm_choose_points(&block);
    dm_place_points(&block);
  }
  const dm_strip strip = {.seed = SEED,
                          .end = BLOCKS * DM_LANES,
                          .axes = AXES,
                          .outputs = OUTPUTS,
                          .data = data,
                          .parameters = input,
                          .points = points[0],
                          .weights = weights[0],
                          .values = values[0][0],
                          .add_sum = ignore_sum,
                          .finish_alone = finish_alone};
  if (!dm_evaluate_strip(&strip)) _exit(1);
  for (int i = 0; i < BLOCKS * DM_LANES * OUTPUTS; i++) {
    const int block = i / OUTPUTS / DM_LANES, lane = i / OUTPUTS % DM_LANES;
    const double value = dm_weighted(values[block][i % OUTPUTS][lane], weights[block][lane]);
    write(1, &value, sizeof value);
  }
  _exit(0);
}

// What an executor and a model's object agree on. The executor calls the object's stages, one
// after another, for a block of samples: sample `lane` has the address `address + lane`.
#ifndef DM_CPU_BLOCK_H
#define DM_CPU_BLOCK_H

// A block's address is a multiple of this.
#define DM_LANES 64
#define DM_GLOBAL

// The doubles in a vector. A loop that is shorter than its interleaved vectors runs without them.
#if defined __AVX512F__
#define DM_WIDTH 8
#elif defined __AVX2__
#define DM_WIDTH 4
#else
#define DM_WIDTH 2
#endif

#include "../fault.h"
#include "../points.h"

// A model that runs one sample at a time still has its draws made by vectors: this many first ones
// across the block's lanes, and later ones across this many of the sample's own.
#define DM_FIRST_DRAWS 16
#define DM_DRAWS_AHEAD 16

#ifndef __cplusplus
// The exact functions that the object may import; the link fails on any other.
__asm__(".weak fma, fmod, remainder, memcpy, memmove, memset");
#endif

typedef struct dm_block dm_block;
struct dm_block {
  dm_plan plan;
  dm_u64 address;
  int outputs;
  const double *data, *parameters;

  double* points;   // [axis][lane]
  double* weights;  // [lane]
  double* values;   // [output][lane]

  // For a sample that a strip has begun: so many of its first tallies are counted already.
  dm_u64 tallies_done;

  void* executor;
  void (*add_tally)(void* executor, int lane, int slot, double value);
  void (*fail)(void* executor, int lane, dm_fault fault);  // does not return
};

// The weighted values of one output, or tallies of one slot. The digits mean nothing unless
// `magnitude` is finite.
typedef struct {
  dm_i64 magnitude;
  double high, middle, low;
} dm_block_sum;

// Blocks that follow each other, for a model that runs across lanes: there a lane takes a new
// sample when its own has ended. Sample 0 is the first block's first.
typedef struct {
  dm_u64 seed, address;
  int begin, end;
  int axes, outputs, slots;
  const double *data, *parameters;

  // Block after block, each as in a dm_block. One's points take DM_ROOM_FOR(axes) rows.
  const double *points, *weights;
  double* values;

  void* executor;
  void (*add_sum)(void* executor, int slot, const dm_block_sum* sum);
  // Runs a sample anew with dm_evaluate.
  void (*finish_alone)(void* executor, int sample, dm_u64 tallies_done);
} dm_strip;

// The first two fill every lane; the others take lanes `begin` to `end - 1`.
void dm_choose_points(const dm_block* block);
void dm_place_points(const dm_block* block);
void dm_evaluate(const dm_block* block, int begin, int end);
void dm_sum_outputs(const dm_block* block, int begin, int end, dm_block_sum* sums);

// Only some models have this, as well as dm_evaluate. It returns 0 if any sample has failed.
int dm_evaluate_strip(const dm_strip* strip);

// Draws `first` and `first + 1` of every lane, as [draw][lane].
void dm_draw_across(double* draws, const dm_block* block, dm_u64 first);
// DM_DRAWS_AHEAD draws of one sample.
void dm_draw_ahead(double* draws, dm_u64 seed, dm_u64 address, dm_u64 first);

#endif

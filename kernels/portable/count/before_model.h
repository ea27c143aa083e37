// What a model calls while its operations are counted. The generated sizes come before this file,
// and the model after it.
#include "../philox.h"
#include "../standard.h"
#include "run.h"

#define DM_GLOBAL

// The exact functions that the object may import; the link fails on any other.
__asm__(".weak fma, fmod, remainder, memcpy, memmove, memset");

typedef struct dm_state {
  const double* data;
  dm_u64 address, drawn;
} dm_state;

static const dm_counting_run* dm_run;
static dm_i64 dm_operations_left;
static int dm_depth;

static __attribute__((noreturn, cold)) void dm_give_up(void) {
  dm_run->give_up(1);
  __builtin_unreachable();
}

// Returns 0, so that it can stand in a condition.
static inline __attribute__((always_inline)) int dm_count(dm_i64 operations) {
  if ((dm_operations_left -= operations) < 0) dm_give_up();
  return 0;
}

// The depth at which the stack overflows depends on the compiler, so recursion is stopped sooner.
#define DM_DEEPEST_CALL 10000
#define DM_COUNT_DEPTH int dm_frame __attribute__((cleanup(dm_leave))) = dm_enter()

DM_INLINE int dm_enter(void) {
  if (++dm_depth > DM_DEEPEST_CALL) dm_give_up();
  return 0;
}
DM_INLINE void dm_leave(int* frame) { dm_depth--; }

DM_INLINE void* dm_counted_memset(void* to, int byte, unsigned long size) {
  dm_count(size / DM_BYTES_PER_OPERATION);
  return __builtin_memset(to, byte, size);
}
DM_INLINE void* dm_counted_memcpy(void* to, const void* from, unsigned long size) {
  dm_count(size / DM_BYTES_PER_OPERATION);
  return __builtin_memmove(to, from, size);
}
#define dm_memset dm_counted_memset
#define dm_memcpy dm_counted_memcpy

DM_INLINE double dm_uniform(dm_state* state) {
  return dm_open_unit(dm_philox(0, state->address, state->drawn++).low);
}
DM_INLINE double dm_normal(dm_state* state) { return dm_normal_quantile(dm_uniform(state)); }

DM_INLINE double dm_fail_lookup(dm_state* state, int table, double row, double column) {
  dm_give_up();
}
DM_INLINE void dm_fail_sample(dm_state* state, int number, unsigned long text_size) {}
DM_INLINE void dm_add_tally(dm_state* state, int histogram, int slot, double value) {}

#include "../lookup.h"

// Counts one sample of the model, which comes before this file.

__attribute__((visibility("default"))) void dm_count_sample(dm_counting_run* run) {
  dm_run = run;
  dm_operations_left = run->most_operations - run->operations;
  dm_state state = {.data = run->data, .address = run->samples};
  const double* parameters = run->parameters;
  u_Sample sample;
#define DM_POINT(axis) run->point[axis]
#include "../start_sample.h"
  u_model(&sample);
  // Unread outputs would not be computed, and so could not underflow.
  __asm__ volatile("" : : "r"(&sample) : "memory");
  run->operations = run->most_operations - dm_operations_left;
}

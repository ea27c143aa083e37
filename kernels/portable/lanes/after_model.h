// One sample of the model, which comes before this file.

void dm_sample(void) {
  dm_state state;
  u_Sample sample __attribute__((uninitialized));
  const double* parameters = dm_parameters;
#define DM_POINT(axis) dm_point[axis]
#include "../start_sample.h"
  u_model(&sample);
  DM_ADD_COLUMNS
#define DM_STORE_OUTPUT(index, name) dm_outputs[index] = sample.u_out.name;
#if DM_MANY_OUTPUTS
  __builtin_memcpy(dm_outputs, &sample.u_out, sizeof dm_outputs);
#else
  DM_EACH_OUTPUT(DM_STORE_OUTPUT)
#endif
}

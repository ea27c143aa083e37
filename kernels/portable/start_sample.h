// Statements that fill `sample` from `state`, `parameters` and DM_POINT(axis), on any back end.
sample.dm_state = &state;
#if DM_DIMENSIONS > 0
for (int axis = 0; axis < DM_DIMENSIONS; axis++) sample.u_x[axis] = DM_POINT(axis);
#endif
#define DM_SET_INPUT(index, name) sample.u_in.name = DM_POINT(DM_DIMENSIONS + index);
#define DM_SET_PARAMETER(index, name) sample.u_param.name = parameters[index];
#define DM_CLEAR_OUTPUT(index, name) sample.u_out.name = 0;
#define DM_SET_INPUTS(index, name, count) \
  for (int i = 0; i < count; i++)         \
    ((double*)sample.u_in.name)[i] = DM_POINT(DM_DIMENSIONS + index + i);
DM_EACH_INPUT(DM_SET_INPUT, DM_SET_INPUTS)
DM_EACH_PARAMETER(DM_SET_PARAMETER)
// Past this many, a statement for each output is slow to compile.
#define DM_MANY_OUTPUTS (DM_OUTPUTS > 64)
#if DM_MANY_OUTPUTS
for (int output = 0; output < DM_OUTPUTS; output++) ((double*)&sample.u_out)[output] = 0;
#else
DM_EACH_OUTPUT(DM_CLEAR_OUTPUT)
#endif

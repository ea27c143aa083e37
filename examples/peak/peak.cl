// Each work item sums exp(-100 r^2) over its share of the points.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

ulong mix64(ulong z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9UL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebUL;
  return z ^ (z >> 31);
}

kernel void peak(ulong samples, ulong seed, double3 low, double3 high, global double *sums) {
  double sum = 0;
  for (ulong i = get_global_id(0); i < samples; i += get_global_size(0)) {
    const ulong state = mix64(mix64(seed) + i);
    const ulong3 bits = (ulong3)(mix64(state), mix64(state + 1), mix64(state + 2));
    const double3 x = low + (high - low) * (convert_double3(bits >> 11) * 0x1p-53);
    sum += exp(-100 * dot(x, x));
  }
  sums[get_global_id(0)] = sum;
}

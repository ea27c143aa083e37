// The gaussian and slab examples as one would write them for OpenCL alone: Philox4x32-10, doubles,
// the device's own math, and a tree reduction in each work group. GROUP is defined when building.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Two uniform numbers in (0, 1).
static inline __attribute__((always_inline)) double2 uniforms(ulong sample, uint block) {
  uint a = (uint)sample, b = (uint)(sample >> 32), c = block, d = 0, key_a = 1, key_c = 2;
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const ulong from_a = (ulong)a * 0xd2511f53u, from_c = (ulong)c * 0xcd9e8d57u;
    a = (uint)(from_c >> 32) ^ b ^ key_a;
    b = (uint)from_c;
    c = (uint)(from_a >> 32) ^ d ^ key_c;
    d = (uint)from_a;
    key_a += 0x9e3779b9u;
    key_c += 0xbb67ae85u;
  }
  const ulong one = 0x3ff0000000000000ul;
  return (double2)(as_double(((ulong)b << 32 | a) >> 12 | one) - (1 - 0x1p-53),
                   as_double(((ulong)d << 32 | c) >> 12 | one) - (1 - 0x1p-53));
}

static inline void reduce(double own, __local double* tree, __global double* result) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  tree[item] = own;
  for (uint width = GROUP / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < width) tree[item] += tree[item + width];
  }
  if (item == 0) *result = tree[0];
}

__constant double sharpness[8] = {4.0, 3.2, 4.8, 2.4, 5.6, 3.6, 4.4, 4.0};
__constant double centre[8] = {0.30, 0.62, 0.45, 0.71, 0.38, 0.55, 0.27, 0.66};

// Each group leaves one sum.
__kernel void gaussian(uint samples_each, __global double* sums) {
  __local double tree[GROUP];
  double sum = 0;
  for (uint i = 0; i < samples_each; i++) {
    const ulong sample = (ulong)i * get_global_size(0) + get_global_id(0);
    double exponent = 0;
#pragma unroll
    for (int axis = 0; axis < 8; axis += 2) {
      const double2 x = uniforms(sample, axis / 2);
      const double first = sharpness[axis] * (x.s0 - centre[axis]);
      const double second = sharpness[axis + 1] * (x.s1 - centre[axis + 1]);
      exponent += first * first + second * second;
    }
    sum += exp(-exponent);
  }
  reduce(sum, tree, sums + get_group_id(0));
}

#define BINS 20

// Each group leaves its reflected, transmitted and absorbed photons, and then the bins.
__kernel void slab(uint samples_each, __global double* sums, double albedo, double g,
                   double thickness) {
  __local double tree[GROUP];
  __local uint bins[BINS];
  for (uint bin = get_local_id(0); bin < BINS; bin += GROUP) bins[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  double reflected = 0, transmitted = 0, absorbed = 0;
  for (uint i = 0; i < samples_each; i++) {
    const ulong sample = (ulong)i * get_global_size(0) + get_global_id(0);
    double z = 0, mu = 1;
    for (uint block = 0;; block += 2) {
      const double2 flight = uniforms(sample, block);
      z -= mu * log(flight.s0);
      if (z < 0) {
        reflected += 1;
        break;
      }
      if (z > thickness) {
        transmitted += 1;
        break;
      }
      if (flight.s1 > albedo) {
        absorbed += 1;
        atomic_inc(&bins[min((int)(z * (BINS / 2)), BINS - 1)]);
        break;
      }
      const double2 turn = uniforms(sample, block + 1);
      const double t = (1 - g * g) / (1 - g + 2 * g * turn.s0);
      const double c = (1 + g * g - t * t) * (0.5 / g);
      mu = mu * c + sqrt(fmax(0.0, (1 - mu * mu) * (1 - c * c))) * cos(2 * M_PI * turn.s1);
    }
  }

  __global double* own = sums + get_group_id(0) * (3 + BINS);
  reduce(reflected, tree, own);
  reduce(transmitted, tree, own + 1);
  reduce(absorbed, tree, own + 2);
  for (uint bin = get_local_id(0); bin < BINS; bin += GROUP) own[3 + bin] = bins[bin];
}

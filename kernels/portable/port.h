// The few definitions that differ between freestanding C11, OpenCL C 1.2 and C++20.
#ifndef DM_PORT_H
#define DM_PORT_H

#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef unsigned int dm_u32;
typedef unsigned long dm_u64;
typedef int dm_i32;
typedef long dm_i64;

#define DM_CONSTANT __constant
// The language's own version of a function whose result IEEE 754 fixes to the last bit.
#define DM_BUILTIN(name) name
// Whether the compiler knows a value. Only a shortcut to the same bits may depend on it.
#define DM_IS_CONSTANT(value) 0

#else  // C and C++, which must be compiled with -ffp-contract=off.

typedef __UINT32_TYPE__ dm_u32;
typedef __UINT64_TYPE__ dm_u64;
typedef __INT32_TYPE__ dm_i32;
typedef __INT64_TYPE__ dm_i64;

#define DM_CONSTANT static const
#define DM_BUILTIN(name) __builtin_##name
#define DM_IS_CONSTANT(value) __builtin_constant_p(value)

#endif

#ifndef DM_INLINE
#define DM_INLINE static inline __attribute__((always_inline))
#endif

// Keeps a rare case behind a branch in scalar code. A vectorised loop still computes both sides.
#define DM_RARELY(condition) __builtin_expect((condition), 0)

#ifdef __OPENCL_VERSION__

DM_INLINE dm_u64 dm_bits(double x) { return as_ulong(x); }
DM_INLINE double dm_from_bits(dm_u64 bits) { return as_double(bits); }

#else

DM_INLINE dm_u64 dm_bits(double x) {
  dm_u64 bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  return bits;
}

DM_INLINE double dm_from_bits(dm_u64 bits) {
  double x;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}

#endif

#endif

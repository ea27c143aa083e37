// The few functions of C's library, besides <math.h>, that models may call.
#ifndef DM_STANDARD_H
#define DM_STANDARD_H

#include "math.h"

// C's own abs would turn a double into an int without a word.
#define DM_ABS(type) DM_INLINE __attribute__((overloadable)) type dm_abs(type value)
DM_ABS(double) { return dm_fabs(value); }
DM_ABS(float) { return (float)dm_fabs(value); }
DM_ABS(int) { return value < 0 ? -value : value; }
DM_ABS(long) { return value < 0 ? -value : value; }
DM_ABS(unsigned) { return value; }
DM_ABS(unsigned long) { return value; }

DM_INLINE void* dm_memset(void* to, int byte, unsigned long size) {
  for (unsigned long i = 0; i < size; i++) ((unsigned char*)to)[i] = (unsigned char)byte;
  return to;
}

// People shift an array with memcpy, though C forbids it. So both give what they expect.
DM_INLINE void* dm_memmove(void* to, const void* from, unsigned long size) {
#ifdef __OPENCL_VERSION__
  const int backwards = (const char*)to > (const char*)from;
  for (unsigned long i = 0; i < size; i++) {
    const unsigned long at = backwards ? size - 1 - i : i;
    ((unsigned char*)to)[at] = ((const unsigned char*)from)[at];
  }
  return to;
#else
  return __builtin_memmove(to, from, size);
#endif
}

#define dm_memcpy dm_memmove

#endif

#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t thread_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

/// Uses this much time on a CPU, however often the thread has to wait for one.
static inline void spin_for(int64_t nanoseconds) {
  if (nanoseconds <= 0) return;
  const int64_t end = thread_nanoseconds() + nanoseconds;
  while (thread_nanoseconds() < end) {
  }
}

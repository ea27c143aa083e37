#pragma once

namespace dicemill {

#ifdef __x86_64__
template <typename Work>
__attribute__((target("avx2,fma"), flatten)) void run_with_avx2(const Work& work) {
  work();
}
#endif

/// Runs `work` with vector and fma instructions where this CPU has them. Only its speed changes:
/// the portable math is exact either way.
template <typename Work>
void run_wide(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_with_avx2(work);
#endif
  work();
}

}  // namespace dicemill

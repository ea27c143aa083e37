#pragma once

#include <string>
#include <vector>

namespace dicemill {

/// The tag of OpenCL devices whose `float` arithmetic gives the same bits as a CPU's.
inline constexpr const char* exact_float_tag = "opencl-exact-float";

/// What a driver says of a device.
struct OpenclFacts {
  std::string extensions;
  bool has_compiler = false;
  bool has_exact_floats = false;
};

/// Why such a device cannot run models; empty if it can.
inline std::string why_left_out(const OpenclFacts& facts) {
  const auto lacks = [&](const std::string& extension) {
    return (" " + facts.extensions + " ").find(" " + extension + " ") == std::string::npos;
  };
  if (lacks("cl_khr_fp64")) return "it has no double precision (cl_khr_fp64)";
  if (lacks("cl_khr_int64_base_atomics")) {
    return "it has no 64-bit atomics (cl_khr_int64_base_atomics); Mesa's drivers lack them, so "
           "try its maker's own";
  }
  return facts.has_compiler ? "" : "its driver has no compiler";
}

inline std::vector<std::string> opencl_tags(const OpenclFacts& facts) {
  if (facts.has_exact_floats) return {"opencl", exact_float_tag};
  return {"opencl"};
}

}  // namespace dicemill

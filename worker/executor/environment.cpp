#include "worker/executor/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "common/base/os/files.hpp"

namespace dicemill {
namespace {

// A whole name ends in '='; the others are prefixes.
constexpr std::array passed_on = {"PATH=",
                                  "LD_LIBRARY_PATH=",
                                  "TMPDIR=",
                                  "OCL_ICD_",
                                  "OPENCL_VENDOR_PATH=",
                                  "POCL_",
                                  "CUDA_",
                                  "GPU_",
                                  "HSA_",
                                  "ROCR_VISIBLE_DEVICES=",
                                  "RUSTICL_",
                                  "ZE_",
                                  "ASAN_OPTIONS=",
                                  "LSAN_OPTIONS=",
                                  "TSAN_OPTIONS=",
                                  "UBSAN_OPTIONS="};

}  // namespace

std::vector<std::string> driver_environment() {
  const std::string home = cache_directory("drivers").string();
  std::vector<std::string> environment = {"HOME=" + home, "XDG_CACHE_HOME=" + home};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (std::any_of(passed_on.begin(), passed_on.end(),
                    [&](const char* start) { return text.starts_with(start); })) {
      environment.emplace_back(text);
    }
  }
  return environment;
}

}  // namespace dicemill

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicemill {

/// NVIDIA's management library, which comes with its driver. Without it there are no GPUs.
/// While this object lives, a laptop's GPU cannot sleep.
class Nvml {
 public:
  /// Shares of one GPU's time.
  struct Use {
    double total = 0;
    /// Older GPUs do not tell.
    std::optional<std::map<pid_t, double>> by_process;
  };

  static constexpr const char* usual_library = "libnvidia-ml.so.1";

  explicit Nvml(const std::string& library);
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  /// Of each GPU, over about the last second.
  std::vector<Use> measure();

 private:
  struct Gpu {
    void* handle = nullptr;
    unsigned long long last_seen = 0;
  };
  /// Returns NVML's status, which is 0 for success.
  template <typename... Arguments>
  int call(const char* function, Arguments... arguments) const;
  std::optional<std::map<pid_t, double>> by_process(Gpu& gpu) const;

  /// Never closed: the driver's threads live in it.
  void* library_;
  bool is_started_;
  std::vector<Gpu> gpus_;
};

}  // namespace dicemill

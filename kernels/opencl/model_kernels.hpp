#pragma once

#include <CL/opencl.hpp>
#include <future>
#include <map>
#include <optional>
#include <string>

#include "common/base/clock.hpp"
#include "kernels/opencl/opencl_runner.hpp"

namespace dicemill {

/// One build of a model.
struct ModelKernels {
  cl::Kernel run;
  cl::Kernel total_up;
  std::size_t largest_group = 0;
};

/// A model's builds for one device. The general one runs any round. On a GPU, a build for one kind
/// of proposal needs fewer registers, so that more samples run at once.
///
/// A job never waits for those: a range that sat behind a build for seconds would be given to
/// another device, and this executor would be ended before the build was.
class KernelBuilds {
 public:
  /// Makes the general build. Throws an Error if the driver cannot.
  KernelBuilds(cl::Context context, cl::Device device, std::string code, const Shape& shape,
               Specialise specialise);

  [[nodiscard]] const ModelKernels& general() const { return general_; }
  /// The best build that is ready, for work groups of this size.
  const ModelKernels& best_for(const Round& round, std::size_t group_size);
  void count_use(const Round& round, Duration time);

 private:
  struct Special {
    Duration used{};
    /// Holds nothing if the build failed.
    std::shared_future<std::optional<ModelKernels>> build;
  };

  [[nodiscard]] ModelKernels build(int proposals) const;
  void start_build(int proposal);

  cl::Context context_;
  cl::Device device_;
  std::string code_;
  bool is_gpu_;
  bool takes_blocks_;
  Specialise specialise_;
  ModelKernels general_;
  /// By the kind of proposal. It comes last, since its end waits for builds that use the above.
  std::map<int, Special> specials_;
};

}  // namespace dicemill

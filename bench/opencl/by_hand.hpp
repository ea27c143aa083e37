#pragma once

#include <CL/opencl.hpp>
#include <cstddef>
#include <string>
#include <vector>

namespace dicemill {

struct HandRun {
  double samples = 0;
  double seconds = 0;
  /// Of the first output.
  double mean = 0;
};

/// A kernel of by_hand.cl, in the shape that is fastest on this device.
class HandKernel {
 public:
  /// Each work group leaves `sums` numbers.
  HandKernel(const cl::Device& device, const std::string& name, std::size_t sums,
             const std::vector<double>& parameters);

  /// One launch of about this length, and the reading of its sums.
  HandRun run(double seconds) { return launch(best_, seconds); }
  [[nodiscard]] std::size_t group_size() const { return best_.group_size; }

 private:
  struct Build {
    cl::Kernel kernel;
    std::size_t group_size = 0;
    /// Samples per second.
    double rate = 0;
  };

  HandRun launch(Build& build, double seconds);

  cl::Context context_;
  cl::CommandQueue queue_;
  std::size_t sums_;
  std::size_t work_items_;
  Build best_;
};

}  // namespace dicemill

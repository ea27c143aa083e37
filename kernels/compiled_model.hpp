#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "dicemill/explain.hpp"
#include "dicemill/model.hpp"
#include "kernels/compiler/front_end.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// A model's files for the devices that have all of `needs` among their tags.
struct ModelVariant {
  std::vector<std::string> needs;
  VariantFiles files;
};

/// A model that has passed every check, and that is built for each kind of device when asked.
/// Several threads may use it at once. A variant's files last as long as this object.
class CompiledModel {
 public:
  /// Throws an InputError that names the file and line of a mistake. The model must outlive this.
  /// Given `stored` files, it reads those instead of the disk.
  explicit CompiledModel(const Model& model, const SourceFiles& stored = {});

  /// The user's files that it was compiled from.
  [[nodiscard]] const SourceFiles& sources() const { return checked_.files; }

  /// Why OpenCL cannot run it, with the line; nothing if it can. The first call may run clang.
  [[nodiscard]] const std::optional<std::string>& cpu_only() const;

  /// What the best variant for a device with these tags needs; nothing if none fits.
  [[nodiscard]] std::optional<std::vector<std::string>> needs_for(
      const std::vector<std::string>& device_tags) const;

  /// Builds that variant, or finds it in the cache.
  [[nodiscard]] ModelVariant build(const std::vector<std::string>& needs) const;

  /// The same for this machine's CPU, or for a lower `level` of it. Throws an Error if none fits.
  [[nodiscard]] VariantFiles build_for_this_cpu(const std::string& level = {}) const;

  /// The work in one sample, given a value for each parameter. Where the syntax tree cannot tell,
  /// it counts on this CPU, in a child process. A model that hangs or crashes there
  /// counts as expensive.
  [[nodiscard]] SampleCost sample_cost(const std::vector<double>& parameters) const;

  /// Whether most samples meet a number that is too small for a double. It runs the model likewise.
  [[nodiscard]] bool underflows(const std::vector<double>& parameters) const;

  /// How this machine's CPU runs it, or a lower `level` of it. It runs the model likewise.
  [[nodiscard]] Explanation explain(const std::vector<double>& parameters,
                                    const std::string& level) const;

  /// What the model's fail_sample with this number says.
  [[nodiscard]] std::string failure(int number) const;

 private:
  /// "slab.c:12"; line 0 is the model as a whole.
  [[nodiscard]] std::string place_of_line(int line) const;
  [[nodiscard]] std::string opencl_source() const;
  [[nodiscard]] fs::path build_for_opencl() const;
  /// Nothing if clang refuses the counters.
  [[nodiscard]] std::optional<fs::path> build_for_counting() const;
  [[nodiscard]] std::optional<std::string> find_opencl_obstacle() const;

  const Model& model_;
  CheckedSource checked_;
  /// The data stays out of the cache, which a loop over bounds or tables would fill.
  TemporaryDirectory data_folder_;
  VariantFiles common_files_;

  /// Guards the two below, which are set once.
  mutable std::mutex opencl_mutex_;
  mutable bool is_checked_for_opencl_ = false;
  mutable std::optional<std::string> cpu_only_;
};

}  // namespace dicemill

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/compiled_model.hpp"
#include "kernels/device.hpp"
#include "kernels/round.hpp"

namespace dicemill {

/// A model whose files lie in a scratch folder.
class TestModel {
 public:
  /// Unless `job` has an expression, `source` becomes its file.
  explicit TestModel(std::string_view source, Model job = {}, const fs::path& name = "model.c");

  /// Writes a file beside the source.
  void write(const std::string& name, std::string_view text) const;

  /// The message that refuses it, or else "cpu only: NOTE" or "accepted", without the folder's
  /// name.
  [[nodiscard]] std::string verdict();

  [[nodiscard]] const CompiledModel& compiled();
  [[nodiscard]] std::unique_ptr<Runner> load(const Device& device, unsigned threads = 1);

 private:
  TemporaryDirectory folder_;
  Model model_;
  std::unique_ptr<CompiledModel> compiled_;
};

/// The first usable OpenCL device. The tests need one; PoCL will do.
const Device& opencl_device();

/// This CPU at each level that it runs, then the OpenCL device.
std::vector<Device> every_device();

/// A round of one strand that wants values.
Round values_round(std::uint64_t samples, std::vector<double> parameters = {});

/// The reply to a whole round.
Reply run_round(Runner& runner, const Round& round);

/// A sample's own draw, worked out on the host.
double draw_at(std::uint64_t seed, std::uint64_t address, std::uint64_t number);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace dicemill

#pragma once

#include "kernels/round.hpp"
#include "kernels/runner.hpp"

namespace dicemill {

/// When a GPU gets kernels of their own for a kind of proposal.
enum class Specialise : std::uint8_t {
  /// They are built in the background, once that kind has had some of the device's time.
  when_it_pays,
  /// The first range of that kind waits for them. This is for tests of their bits.
  at_once,
};

/// `code` and `data` are the contents of a variant's files.
std::unique_ptr<Runner> load_opencl_runner(const Shape& shape, std::string code,
                                           const std::string& data, const std::string& device_id,
                                           Specialise specialise = Specialise::when_it_pays);

}  // namespace dicemill

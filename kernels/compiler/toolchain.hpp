#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/os/files.hpp"
#include "common/base/os/process.hpp"

// The ways in which we run clang and lld on models. A `level` is a CPU's, such as "x86-64-v3".

namespace dicemill {

/// Past this many calls, inlining each one takes longer than it saves.
inline constexpr std::size_t most_inlined_calls = 200;

Words compile_flags(const std::string& level);
/// For a source on standard input that includes the portable files.
Words input_flags();

/// Clang prints what it makes, and never writes in the cache: lld, for one, removes a file before
/// it writes it anew, while another run may be reading it.
std::string printed_by(const Words& arguments, std::string_view input = {});

/// The object file that these arguments and this input give, built or found in the cache.
fs::path cached_object(const Words& arguments, std::string_view input = {});

struct SharedLibrary {
  std::string bytes;
  /// What the compiler said.
  std::string remarks;
};

/// Compiles C, and links it after the objects that `others` gives while the compiler works.
SharedLibrary compile_and_link(const std::string& level, const Words& flags, std::string_view text,
                               const std::function<Words()>& others);

}  // namespace dicemill

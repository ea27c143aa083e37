#include "cli/flags/farm_flag.hpp"

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

Token read_token(const std::string& text, const std::string& origin) {
  constexpr std::size_t largest_file = 1U << 20U;
  const bool in_file = text.starts_with('@');
  try {
    return parse_token(in_file ? read_file(text.substr(1), largest_file) : text);
  } catch (const InputError& error) {
    throw InputError("{}{}: {}", origin, in_file ? " " + text : "", error.what());
  }
}

}  // namespace

FarmFlag::FarmFlag(Flags& flags)
    : value_(&flags.option("--farm", "TOKEN|@FILE", "The farm's token (default: $DICEMILL_FARM)")) {
}

std::optional<Token> FarmFlag::find() const {
  if (const auto& typed = *value_) return read_token(*typed, "--farm");
  const char* inherited = std::getenv("DICEMILL_FARM");
  if (inherited == nullptr || *inherited == '\0') return std::nullopt;
  return read_token(inherited, "DICEMILL_FARM");
}

FarmOptions FarmFlag::options(bool local, const DeviceOptions& devices) const {
  if (local && given()) throw InputError("--local and --farm contradict; drop one");
  auto token = local ? std::nullopt : find();
  if (token && devices.any()) {
    throw InputError(
        "--threads, --device and --cpu-level are for this machine, and a farm's workers have their "
        "own; drop them, or add --local");
  }
  return {.farm = token ? format_token(*token) : "",
          .threads = devices.threads,
          .device = devices.device,
          .cpu_level = devices.cpu_level,
          .program = own_program()};
}

FarmOptions FarmFlag::required_options(Role suggested) const {
  return {.farm = format_token(require(suggested)), .program = own_program()};
}

std::vector<fs::path> FarmFlag::files() const {
  const char* inherited = std::getenv("DICEMILL_FARM");
  std::vector<fs::path> files;
  for (const std::string& text :
       {value_->value_or(""), std::string(inherited != nullptr ? inherited : "")}) {
    if (text.size() > 1 && text.front() == '@') files.push_back(fs::absolute(text.substr(1)));
  }
  return files;
}

Token FarmFlag::require(Role suggested) const {
  if (auto token = find()) return *token;
  throw InputError(
      "no farm is given: run `dicemill token {}` on the broker's machine, and pass what it prints "
      "as --farm TOKEN, --farm @FILE or DICEMILL_FARM",
      role_name(suggested));
}

}  // namespace dicemill

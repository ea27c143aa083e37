#include "cli/flags/confinement_flags.hpp"

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

void read_bound(const std::optional<std::string>& typed, std::string_view flag,
                std::uint64_t& bound) {
  if (!typed) return;
  bound = parse_size(*typed, flag);
  if (bound < (1U << 20U)) {
    throw InputError("{}: '{}' is less than 1M; write a size such as 500M or 2G", flag,
                     printable(*typed));
  }
}

}  // namespace

ConfinementFlags::ConfinementFlags(Flags& flags)
    : no_sandbox_(&flags.flag("--no-sandbox", "Let jobs do all that you can do on this machine")),
      allow_read_(&flags.repeatable("--allow-read", "PATH",
                                    "Let jobs read this file or folder; repeatable")),
      memory_(&flags.option("--memory", "SIZE",
                            "The most memory for a device's jobs (default: half of all)")),
      scratch_(&flags.option("--scratch", "SIZE",
                             "The most that a device's jobs may write (default: up to 10G)")),
      cache_(&flags.option("--cache", "SIZE",
                           "The most to keep of jobs' files (default: up to 10G)")) {}

Confinement ConfinementFlags::as_given() const {
  Confinement confinement{.sandbox = !*no_sandbox_};
  read_bound(*memory_, "--memory", confinement.memory);
  read_bound(*scratch_, "--scratch", confinement.scratch);
  read_bound(*cache_, "--cache", confinement.cache);
  for (const std::string& typed : *allow_read_) {
    std::error_code error;
    confinement.allow_read.push_back(fs::canonical(typed, error));
    if (error) throw InputError("--allow-read {}: {}", printable(typed), error.message());
  }
  return confinement;
}

Confinement ConfinementFlags::options() const {
  Confinement confinement = as_given();
  if (const auto problem = confinement.sandbox ? sandbox_problem() : std::nullopt) {
    throw Error(
        "{}. To run without a sandbox, which lets jobs do all that you can, add --no-sandbox",
        *problem);
  }
  return confinement;
}

}  // namespace dicemill

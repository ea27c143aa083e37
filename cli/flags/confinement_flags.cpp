#include "cli/flags/confinement_flags.hpp"

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

std::string bounded_by(ConfinementFlags::Use use) {
  return use == ConfinementFlags::Use::worker ? "a device's jobs" : "a job";
}

}  // namespace

void read_bound(const std::optional<std::string>& typed, std::string_view flag,
                std::uint64_t& bound) {
  if (!typed) return;
  bound = parse_size(*typed, flag);
  if (bound < (1U << 20U)) {
    throw InputError("{}: '{}' is less than 1M; write a size such as 500M or 2G", flag,
                     printable(*typed));
  }
}

ConfinementFlags::ConfinementFlags(Flags& flags, Use use)
    : no_sandbox_(&flags.flag("--no-sandbox", "Let jobs do all that you can do on this machine")),
      allow_read_(&flags.repeatable("--allow-read", "PATH",
                                    "Let jobs read this file or folder; repeatable")),
      memory_(&flags.option("--memory", "SIZE",
                            "The most memory for " + bounded_by(use) + " (default: half of all)")),
      scratch_(
          &flags.option("--scratch", "SIZE",
                        "The most that " + bounded_by(use) + " may write (default: up to 10G)")),
      cache_(use == Use::sampler
                 ? nullptr
                 : &flags.option("--cache", "SIZE",
                                 "The most to keep of jobs' files (default: up to 10G)")) {}

Confinement ConfinementFlags::as_given() const {
  Confinement confinement{.sandbox = !*no_sandbox_};
  read_bound(*memory_, "--memory", confinement.memory);
  read_bound(*scratch_, "--scratch", confinement.scratch);
  if (cache_ != nullptr) read_bound(*cache_, "--cache", confinement.cache);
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

#include "sampler/result.hpp"

#include <array>

namespace dicemill {

std::string_view name_of(Status status) {
  constexpr std::array names = {"converged",  "completed",    "sample_limit",
                                "time_limit", "inconclusive", "interrupted"};
  return names.at(static_cast<std::size_t>(status));
}

int exit_status_of(Status status) {
  if (status == Status::converged || status == Status::completed) return 0;
  return status == Status::interrupted ? 130 : 3;
}

}  // namespace dicemill

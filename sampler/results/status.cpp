#include "dicemill/result.hpp"

#include <algorithm>
#include <array>

namespace dicemill {

std::string_view name_of(Status status) {
  constexpr std::array names = {"converged",    "completed",  "inconclusive", "divergent",
                                "sample_limit", "time_limit", "interrupted"};
  return names.at(static_cast<std::size_t>(status));
}

int exit_status_of(Status status) {
  if (status == Status::converged || status == Status::completed) return 0;
  return status == Status::interrupted ? 130 : 3;
}

Status JobResult::status() const {
  Status worst = Status::converged;
  for (const Result& point : points) worst = std::max(worst, point.status);
  return worst;
}

}  // namespace dicemill

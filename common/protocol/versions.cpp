#include "common/protocol/versions.hpp"

#include <fmt/format.h>

#include <cstring>

namespace dicemill {
namespace {

std::string_view series_of(std::string_view version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

}  // namespace

bool is_same_series(std::string_view one, std::string_view other) {
  return series_of(one) == series_of(other);
}

std::string describe_version_gap(std::string_view one, std::string_view its_version,
                                 std::string_view other, std::string_view others_version) {
  const bool is_older =
      strverscmp(std::string(its_version).c_str(), std::string(others_version).c_str()) < 0;
  return fmt::format("{} runs dicemill {}, and {} {}; upgrade {} to {}", one, its_version, other,
                     others_version, is_older ? one : other,
                     series_of(is_older ? others_version : its_version));
}

}  // namespace dicemill

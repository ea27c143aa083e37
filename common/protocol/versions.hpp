#pragma once

#include <string>
#include <string_view>

// Releases, such as "0.2.1". Two whose first two numbers agree form a series, and have the same
// formats for work and for run files. So a change to any such format needs a new series.

namespace dicemill {

/// The one release that does not say its version to its peers.
inline constexpr std::string_view first_release = "0.1.0";

bool is_same_series(std::string_view one, std::string_view other);

/// For two peers that are not of one series: "ada runs dicemill 0.1.0, and the job's submitter
/// 0.2.0; upgrade ada to 0.2".
std::string describe_version_gap(std::string_view one, std::string_view its_version,
                                 std::string_view other, std::string_view others_version);

}  // namespace dicemill

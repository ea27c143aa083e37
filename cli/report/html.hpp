#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// The only door from text to markup. Every function here escapes the text that it is given.

namespace dicemill::report {

std::string escaped(std::string_view text);

/// At most this many bytes, and "…" if there were more. It is still text, not markup.
std::string shortened(std::string_view text, std::size_t most);

/// "1 round", "12,345 rounds".
std::string counted(std::size_t count, std::string_view noun);

std::string element(std::string_view tag, std::string_view text, std::string_view style = "");

/// A muted paragraph that explains what stands beside it.
inline std::string note(std::string_view text) { return element("p", text, "note"); }

/// A file's text, to be copied as it is.
std::string listing(std::string_view title, std::string_view text);

/// The rows are text. The first `text_columns` are aligned left, and the rest as numbers.
std::string table(const std::vector<std::string>& header,
                  const std::vector<std::vector<std::string>>& rows, std::size_t text_columns = 1);

/// `plots` is markup; they stand side by side where there is room.
std::string figure(std::string_view plots, std::string_view caption);

}  // namespace dicemill::report

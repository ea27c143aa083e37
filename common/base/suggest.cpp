#include "common/base/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>

namespace dicemill {
namespace {

// Comparing takes quadratic time, and nobody mistypes a word this long.
constexpr std::size_t longest_word = 64;
constexpr std::size_t shortest_abbreviation = 3;

std::string folded(std::string_view word) {
  std::string lower;
  for (const unsigned char letter : word) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

// The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b.
std::size_t slips(const std::string& a, const std::string& b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known) {
  if (word.size() > longest_word) return std::nullopt;
  const std::string typed = folded(word);
  std::optional<std::string> best;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const auto& candidate : known) {
    const std::string meant = folded(candidate);
    const std::size_t distance = slips(typed, meant);
    const bool mistyped = 3 * distance <= std::max(typed.size(), meant.size());
    const bool abbreviated = std::min(typed.size(), meant.size()) >= shortest_abbreviation &&
                             (meant.starts_with(typed) || typed.starts_with(meant));
    if ((mistyped || abbreviated) && distance < fewest) {
      best = candidate;
      fewest = distance;
    }
  }
  return best;
}

}  // namespace dicemill

#include "kernels/inputs/quantile_table.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "kernels/inputs/curve_fit.hpp"

namespace dicemill::inputs {
namespace {

struct Mass {
  double value = 0;
  double weight = 0;
};

/// A stretch of values over which a weight is spread evenly.
struct Segment {
  Bounds values;
  double weight = 0;
};

/// The tails at each boundary of the parts, summed from the end that keeps them precise.
template <typename Part>
std::vector<Tails> tails_around(const std::vector<Part>& parts, Bounds range) {
  std::vector<Tails> tails(parts.size() + 1);
  for (std::size_t i = 0, back = parts.size(); back-- > 0; ++i) {
    tails[i + 1].lower = tails[i].lower + parts[i].weight;
    tails[back].upper = tails[back + 1].upper + parts[back].weight;
  }
  const double total = tails.back().lower;
  if (!(total > 1e-280)) refuse_empty_range(range);
  for (Tails& each : tails) each = {each.lower / total, each.upper / total};
  return tails;
}

std::vector<double> table_of_steps(std::vector<Mass> masses, Bounds range) {
  std::erase_if(masses, [&](Mass mass) {
    return mass.weight == 0 || mass.value < range.low || mass.value > range.high;
  });
  std::ranges::stable_sort(masses, {}, &Mass::value);
  const std::vector<Tails> tails = tails_around(masses, range);
  std::vector<double> table(DM_TABLE_HEAD), values;
  for (std::size_t i = 0; i < masses.size(); ++i) {
    if (i > 0 && masses[i].value == masses[i - 1].value) continue;
    table.push_back(score_of(tails[i]));
    values.push_back(masses[i].value);
  }
  table[DM_TABLE_FORM] = DM_STEPS;
  table[DM_PIECES] = static_cast<double>(values.size());
  table[DM_LEAST] = values.front();
  table[DM_MOST] = values.back();
  table.insert(table.end(), values.begin(), values.end());
  return table;
}

std::vector<double> table_of_pieces(int form, const std::vector<Piece>& pieces, Bounds values) {
  std::vector<double> table(DM_TABLE_HEAD);
  table[DM_TABLE_FORM] = form;
  table[DM_PIECES] = static_cast<double>(pieces.size());
  table[DM_LAST_SCORE] = pieces.back().scores.high;
  table[DM_LEAST] = values.low;
  table[DM_MOST] = values.high;
  for (const Piece& piece : pieces) table.push_back(piece.scores.low);
  for (const Piece& piece : pieces) {
    if (piece.numbers[DM_PIECE_SIGN] != 0) table[DM_HAS_LOGS] = 1;
    table.insert(table.end(), piece.numbers.begin(), piece.numbers.end());
  }
  return table;
}

std::vector<Mass> poisson_masses(double mean) {
  const double mode = std::floor(mean);
  std::vector<Mass> masses = {{mode, 1}};
  for (Mass at = masses.front(); at.weight > 1e-305;)
    masses.push_back(at = {at.value + 1, at.weight * mean / (at.value + 1)});
  for (Mass at = masses.front(); at.weight > 1e-305 && at.value > 0;)
    masses.push_back(at = {at.value - 1, at.weight * at.value / mean});
  return masses;
}

std::vector<Mass> listed_masses(const std::vector<double>& values,
                                const std::vector<double>& weights) {
  const double heaviest = weights.empty() ? 1 : std::ranges::max(weights);
  std::vector<Mass> masses(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    masses[i] = {values[i], weights.empty() ? 1 : weights.at(i) / heaviest};
  return masses;
}

std::vector<double> column_of(const Input& input, std::span<const Table> tables,
                              std::size_t column) {
  const auto table = std::ranges::find(tables, input.table, &Table::name);
  if (table == tables.end())
    throw InputError("needs the table '{}'; add it under [tables]", input.table);
  if (column >= table->columns || table->depth > 0) {
    throw InputError("needs column {} of '{}', which has {}; columns count from 0", column,
                     input.table,
                     table->depth > 0 ? "three axes" : fmt::format("only {}", table->columns));
  }
  std::vector<double> cells(table->rows());
  for (std::size_t row = 0; row < cells.size(); ++row)
    cells[row] = table->cells[row * table->columns + column];
  return cells;
}

void check_rows(const Input& input, std::size_t rows) {
  if (rows <= limits::quantile_rows) return;
  throw InputError("has {} rows in '{}', past the limit of {}; keep fewer, or use `empirical`",
                   rows, input.table, limits::quantile_rows);
}

std::vector<Segment> segments_of(const Input& input, std::span<const Table> tables) {
  const std::vector<double> shares = column_of(input, tables, 0);
  const std::vector<double> values = column_of(input, tables, input.column);
  if (shares.front() != 0 || shares.back() != 1) {
    throw InputError(
        "needs probabilities from 0 to 1 in column 0 of '{}', not from {} to {}; add rows for the "
        "least and the largest value, and write 5% as 0.05",
        input.table, shares.front(), shares.back());
  }
  check_rows(input, shares.size());
  std::vector<Segment> segments;
  for (std::size_t row = 1; row < shares.size(); ++row) {
    const double from = values[row - 1], to = values[row], weight = shares[row] - shares[row - 1];
    if (weight < 0 || to < from) {
      throw InputError("needs both columns of '{}' to rise, but ({}, {}) follows ({}, {}); sort it",
                       input.table, shares[row], to, shares[row - 1], from);
    }
    const Bounds kept{std::max(from, input.truncate.low), std::min(to, input.truncate.high)};
    const double share = from == to ? 1 : (kept.high - kept.low) / (to - from);
    if (kept.low <= kept.high && weight * share > 0) segments.push_back({kept, weight * share});
  }
  return segments;
}

std::vector<double> table_of_segments(const std::vector<Segment>& segments, Bounds range) {
  const std::vector<Tails> tails = tails_around(segments, range);
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Bounds values = segments[i].values, scores{score_of(tails[i]), score_of(tails[i + 1])};
    if (!(scores.low < scores.high)) continue;
    if (values.low == values.high) {
      pieces.push_back(straight_piece(scores, values));
      continue;
    }
    const double weight = tails[i].lower < 0.5 ? tails[i + 1].lower - tails[i].lower
                                               : tails[i].upper - tails[i + 1].upper;
    const double width = values.high - values.low;
    const auto tails_at = [&](double x) {
      return Tails{tails[i].lower + weight * ((x - values.low) / width),
                   tails[i + 1].upper + weight * ((values.high - x) / width)};
    };
    std::ranges::copy(fit_curve({values, tails_at}), std::back_inserter(pieces));
  }
  return table_of_pieces(DM_CURVE, pieces,
                         {segments.front().values.low, segments.back().values.high});
}

/// Hermite's cubics through rows of a normal score, its value, and the slope there.
std::vector<double> table_of_cubics(const Input& input, std::span<const Table> tables) {
  const std::vector<double> scores = column_of(input, tables, 0);
  const std::vector<double> values = column_of(input, tables, input.column);
  const std::vector<double> slopes = column_of(input, tables, input.column + 1);
  check_rows(input, scores.size());
  if (input.truncate != Input().truncate)
    throw InputError("is a smooth table, which cannot be truncated; truncate its distribution");
  if (scores.front() == scores.back())
    throw InputError("needs the scores in column 0 of '{}' to rise; add rows", input.table);
  std::vector<Piece> pieces;
  for (std::size_t row = 1; row < scores.size(); ++row) {
    const double width = scores[row] - scores[row - 1], rise = values[row] - values[row - 1];
    if (width < 0 || rise < 0) {
      throw InputError("needs both columns of '{}' to rise, but ({}, {}) follows ({}, {}); sort it",
                       input.table, scores[row], values[row], scores[row - 1], values[row - 1]);
    }
    if (width == 0) continue;  // a gap between values
    // A steeper end could make the cubic turn back.
    const double first = std::clamp(slopes[row - 1] * width, 0.0, 3 * rise);
    const double last = std::clamp(slopes[row] * width, 0.0, 3 * rise);
    pieces.push_back({{scores[row - 1], scores[row]},
                      {scores[row - 1], 1 / width, 0, values[row - 1], first,
                       3 * rise - 2 * first - last, first + last - 2 * rise}});
  }
  return table_of_pieces(DM_CURVE, pieces, {values.front(), values.back()});
}

/// A fit takes milliseconds. A run needs it several times, and so does each run of a loop.
std::vector<Piece> remembered_fit(const Input& input, const Curve& curve) {
  constexpr std::size_t most_fits = 32;
  thread_local std::deque<std::pair<Input, std::vector<Piece>>> fits;
  for (const auto& [known, pieces] : fits) {
    if (known == input) return pieces;
  }
  if (fits.size() == most_fits) fits.pop_back();
  return fits.emplace_front(input, fit_curve(curve)).second;
}

}  // namespace

std::vector<double> quantile_table(const Input& input, std::span<const Table> tables) {
  const Bounds range = input.truncate;
  switch (input.distribution) {
    case Distribution::bernoulli:
      return table_of_steps({{0, 1 - input.first}, {1, input.first}}, range);
    case Distribution::poisson:
      return table_of_steps(poisson_masses(input.first), range);
    case Distribution::discrete:
      return table_of_steps(listed_masses(input.values, input.weights), range);
    case Distribution::empirical:
      return table_of_steps(listed_masses(column_of(input, tables, input.column), {}), range);
    case Distribution::quantile:
      if (input.first != 0) return table_of_cubics(input, tables);
      return table_of_segments(segments_of(input, tables), range);
    default:
      break;
  }
  const Curve curve = truncated(shifted(curve_of(input), input.shift), range);
  const auto [low, high] = curve.support;
  const Bounds inside{std::nextafter(low, high), std::nextafter(high, low)};
  const bool is_lognormal = input.distribution == Distribution::lognormal;
  if (range != Input().truncate || input.shift != 0 ||
      (!is_lognormal && input.distribution != Distribution::normal))
    return table_of_pieces(DM_CURVE, remembered_fit(input, curve), inside);
  const Piece line{{}, {0, 1, is_lognormal ? 1.0 : 0.0, input.first, input.second}};
  return table_of_pieces(DM_STRAIGHT, {line}, inside);
}

double value_in(const double* table, double score) {
  dm_look_up_quantiles(table, &score, 1);
  return score;
}

}  // namespace dicemill::inputs

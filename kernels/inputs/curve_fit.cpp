// The score of a value is easy to compute, and the value of a score is not. So each piece
// interpolates between chosen values, at whatever scores those have, and is halved until it fits.
#include "kernels/inputs/curve_fit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/base/error.hpp"

namespace dicemill::inputs {
namespace {

// Errors are measured in scores, which makes them relative to the local scale of the values.
constexpr double tolerance = 1e-13;
/// An error that halving does not shrink is the curve's own rounding, if it is small. One halving
/// shows that for a tiny error, and it takes several for a larger one.
constexpr double usual_noise = 3e-12, most_noise = 1e-6;
constexpr int most_vain_halvings = 4;
/// In a narrower piece, the scores are mostly rounding.
constexpr double narrowest = 1e-9;
constexpr std::size_t most_pieces = 20'000;
constexpr double largest_value = 1e305;

using Terms = std::array<double, DM_TERMS>;

/// The first double from `low` to `high` for which a rising condition holds, or else `high`.
template <typename Condition>
double first_where(double low, double high, const Condition& holds) {
  // This turns doubles into integers of the same order, and back.
  const auto flip = [](std::int64_t bits) { return bits < 0 ? INT64_MIN - bits : bits; };
  std::int64_t begin = flip(std::bit_cast<std::int64_t>(low));
  std::int64_t end = flip(std::bit_cast<std::int64_t>(high));
  while (begin < end) {
    const std::int64_t middle = std::midpoint(begin, end);
    if (holds(std::bit_cast<double>(flip(middle)))) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return std::bit_cast<double>(flip(end));
}

/// The coefficients of the polynomial through these points, by Newton's divided differences.
Terms polynomial_through(const Terms& places, Terms values) {
  for (std::size_t order = 1; order < DM_TERMS; ++order) {
    for (std::size_t i = DM_TERMS - 1; i >= order; --i)
      values[i] = (values[i] - values[i - 1]) / (places[i] - places[i - order]);
  }
  for (std::size_t i = DM_TERMS - 1; i-- > 0;) {
    for (std::size_t term = i; term + 1 < DM_TERMS; ++term)
      values[term] -= places[i] * values[term + 1];
  }
  return values;
}

class CurveFit {
 public:
  explicit CurveFit(const Curve& curve) : curve_(curve) {}

  std::vector<Piece> run() {
    const auto inside = [](double bound, double towards) {
      if (bound == 0) return std::copysign(1 / largest_value, towards);
      return std::clamp(std::nextafter(bound, towards), -largest_value, largest_value);
    };
    double low = inside(curve_.support.low, HUGE_VAL),
           high = inside(curve_.support.high, -HUGE_VAL);
    low =
        first_where(low, high, [&](double x) { return curve_.tails(x).lower > curve_.least_tail; });
    high =
        first_where(low, high, [&](double x) { return curve_.tails(x).upper < curve_.least_tail; });

    std::vector<double> splits = {low, high, curve_.kink.value_or(low)};
    for (const double score : {-1.0, 1.0})
      splits.push_back(first_where(low, high, [&](double x) { return score_at(x) >= score; }));
    if (low < 0 && high > 0) {
      near_zero_ = splits.back() - splits[splits.size() - 2];
      splits.insert(splits.end(), {-near_zero_, near_zero_});
    }
    std::erase_if(splits, [&](double x) { return x < low || x > high; });
    std::ranges::sort(splits);
    for (std::size_t i = 1; i < splits.size(); ++i) fit({splits[i - 1], splits[i]});
    if (pieces_.empty()) pieces_.push_back(straight_piece({-1, 1}, {low, high}));
    return std::move(pieces_);
  }

 private:
  [[nodiscard]] double score_at(double x) const { return score_of(curve_.tails(x)); }

  void fit(Bounds values, double wider_error = HUGE_VAL, int vain_halvings = 0) {
    const Bounds scores{score_at(values.low), score_at(values.high)};
    if (!(scores.low < scores.high)) return;
    if (pieces_.size() > most_pieces)
      throw InputError("has parameters too extreme to compute with; rescale it, or change them");
    Piece piece = straight_piece(scores, values);
    if (scores.high - scores.low < narrowest) return pieces_.push_back(piece);

    const auto [nearer, further] = std::minmax({std::fabs(values.low), std::fabs(values.high)});
    const bool is_log =
        (values.low > 0) == (values.high > 0) && nearer >= near_zero_ && further > 2 * nearer;
    const double sign = is_log ? std::copysign(1, values.low) : 0;
    const auto level_of = [&](double x) { return is_log ? dm_log(sign * x) : x; };
    const double first = level_of(values.low), last = level_of(values.high);
    // Chebyshev's points, of which every other one is kept for the check.
    const auto value_at = [&](double step) {
      const double level =
          std::lerp(first, last, 0.5 - 0.5 * dm_cos(DM_PI * step / (DM_TERMS - 1)));
      return std::clamp(is_log ? sign * dm_exp(level) : level, values.low, values.high);
    };
    const auto place_of = [&](double x) {
      return (score_at(x) - piece.numbers[DM_PIECE_CENTRE]) * piece.numbers[DM_PIECE_STRETCH];
    };

    Terms places{}, rises{};
    for (std::size_t i = 0; i < DM_TERMS; ++i) {
      const double x = value_at(static_cast<double>(i));
      places[i] = place_of(x);
      rises[i] = level_of(x) - first;
      if (i > 0 && rises[i] == rises[i - 1]) return pieces_.push_back(piece);  // no doubles between
    }
    Terms terms = polynomial_through(places, rises);
    double error = 0;
    for (std::size_t i = 1; i < DM_TERMS; ++i) {
      const double x = value_at(static_cast<double>(i) - 0.5), place = place_of(x);
      double rise = 0;
      for (std::size_t term = DM_TERMS; term-- > 0;) rise = rise * place + terms[term];
      const double miss =
          std::fabs(rise - (level_of(x) - first)) - 0x1p-51 * std::fabs(level_of(x));
      const double in_scores = miss / std::fabs(last - first) * (scores.high - scores.low);
      error = std::isfinite(in_scores) ? std::max(error, in_scores) : HUGE_VAL;
    }
    vain_halvings = error < most_noise && error > wider_error / 4 ? vain_halvings + 1 : 0;
    if (error > tolerance && vain_halvings < (error < usual_noise ? 1 : most_vain_halvings)) {
      const double middle = value_at((DM_TERMS - 1) / 2.0);
      fit({values.low, middle}, error, vain_halvings);
      return fit({middle, values.high}, error, vain_halvings);
    }
    terms[0] += first;
    piece.numbers[DM_PIECE_SIGN] = sign;
    std::ranges::copy(terms, piece.numbers.begin() + DM_PIECE_TERMS);
    pieces_.push_back(piece);
  }

  const Curve& curve_;
  /// Values that cross zero have no use for logarithms within this distance of it.
  double near_zero_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace

Piece straight_piece(Bounds scores, Bounds values) {
  return {scores,
          {std::midpoint(scores.low, scores.high), 2 / (scores.high - scores.low), 0,
           std::midpoint(values.low, values.high), values.high / 2 - values.low / 2}};
}

std::vector<Piece> fit_curve(const Curve& curve) { return CurveFit(curve).run(); }

}  // namespace dicemill::inputs

#include "kernels/surrogate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/base/error.hpp"
#include "kernels/wide.hpp"

namespace dicemill {

void fill_polynomials(bool is_hermite, std::span<const double> places, std::span<double> rows) {
  const std::size_t count = places.size();
  const auto step = [&](std::size_t degree) {
    const auto k = static_cast<double>(degree);
    return is_hermite ? std::sqrt(k) : k / std::sqrt(4 * k * k - 1);
  };
  run_wide([&] {
    const double first_step = step(1);
    if (is_hermite) {
      for (std::size_t i = 0; i < count; ++i) rows[i] = dm_normal_quantile(places[i]);
    } else {
      for (std::size_t i = 0; i < count; ++i) rows[i] = (2 * places[i] - 1) / first_step;
    }
    for (std::size_t degree = 2; degree * count <= rows.size(); ++degree) {
      const double up = first_step / step(degree), back = step(degree - 1) / step(degree);
      double* own = &rows[(degree - 1) * count];
      const double* last = own - count;
      if (degree == 2) std::fill_n(own, count, 1);
      if (degree > 2) std::copy_n(last - count, count, own);
      for (std::size_t i = 0; i < count; ++i) own[i] = up * rows[i] * last[i] - back * own[i];
    }
  });
}

void append_surrogate(std::vector<double>& numbers, const Surrogate& surrogate) {
  const auto add = [&](auto... more) { (numbers.push_back(static_cast<double>(more)), ...); };
  add(surrogate.size());
  for (const auto& [coefficient, factors] : surrogate) {
    add(coefficient, factors.size());
    for (const auto& [axis, degree, is_hermite] : factors) add(axis, degree, is_hermite);
  }
}

Surrogate take_surrogate(std::span<const double>& numbers, std::size_t axes) {
  const auto take = [&](double least, double most) {
    if (numbers.empty() || !(numbers.front() >= least && numbers.front() <= most))
      throw Error(
          "a round's polynomial is malformed; run the same version of dicemill on every host");
    return std::exchange(numbers, numbers.subspan(1)).front();
  };
  const auto whole = [&](double least, std::size_t most) {
    return static_cast<std::size_t>(take(least, static_cast<double>(most)));
  };
  Surrogate surrogate(whole(0, numbers.size()));
  for (auto& [coefficient, factors] : surrogate) {
    coefficient = take(-HUGE_VAL, HUGE_VAL);
    factors.resize(whole(1, axes));
    for (Factor& factor : factors)
      factor = {whole(0, axes - 1), whole(1, highest_degree), whole(0, 1) == 1};
  }
  return surrogate;
}

std::vector<double> changes_at_variants(const Surrogate& surrogate, std::size_t axes,
                                        const double* first, const double* second) {
  std::vector<Factor> highest(axes);
  for (const SurrogateTerm& term : surrogate) {
    for (const Factor& factor : term.factors)
      highest[factor.axis] = std::max(highest[factor.axis], factor);
  }
  std::array<std::vector<std::vector<double>>, 2> polynomials;
  for (std::size_t set = 0; set < 2; ++set) {
    for (std::size_t axis = 0; axis < axes; ++axis) {
      std::vector<double>& rows = polynomials[set].emplace_back(highest[axis].degree * DM_LANES);
      if (rows.empty()) continue;
      fill_polynomials(highest[axis].is_hermite,
                       {(set == 0 ? first : second) + axis * DM_LANES, DM_LANES}, rows);
    }
  }

  std::vector<double> values((DM_ONE_SECOND + axes) * DM_LANES);
  run_wide([&] {
    for (const SurrogateTerm& term : surrogate) {
      const auto product_for = [&](std::size_t variant) {
        std::array<double, DM_LANES> product{};
        product.fill(term.coefficient);
        for (const Factor& factor : term.factors) {
          const bool is_second = variant == DM_ALL_SECOND || variant == DM_ONE_SECOND + factor.axis;
          const double* row =
              &polynomials[is_second ? 1 : 0][factor.axis][(factor.degree - 1) * DM_LANES];
          DM_EACH_LANE product[lane] *= row[lane];
        }
        return product;
      };
      const auto usual = product_for(DM_ALL_FIRST);
      const auto add_change = [&](std::size_t variant) {
        const auto own = product_for(variant);
        DM_EACH_LANE values[variant * DM_LANES + lane] += own[lane] - usual[lane];
      };
      add_change(DM_ALL_SECOND);
      for (const Factor& factor : term.factors) add_change(DM_ONE_SECOND + factor.axis);
    }
  });
  return values;
}

}  // namespace dicemill

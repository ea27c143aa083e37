#include "kernels/sobol_table.hpp"

#include <array>
#include <bit>
#include <boost/random/detail/sobol_table.hpp>

namespace dicemill {
namespace {

using Published = boost::random::detail::qrng_tables::sobol;
constexpr unsigned digits = 32;

/// Number k is odd and below 2^(k+1).
std::array<dm_u32, digits> direction_numbers(std::size_t axis) {
  std::array<dm_u32, digits> numbers{};
  numbers.fill(1);
  if (axis == 0) return numbers;
  if (axis >= Published::max_dimension) {
    for (unsigned k = 0; k < digits; ++k) numbers[k] |= dm_philox(0, axis, k).low >> (63 - k);
    return numbers;
  }
  const unsigned polynomial = Published::polynomial(axis - 1);
  const unsigned degree = std::bit_width(polynomial) - 1;
  for (unsigned k = 0; k < degree; ++k) numbers[k] = Published::minit(axis - 1, k);
  for (unsigned k = degree; k < digits; ++k) {
    numbers[k] = numbers[k - degree];
    for (unsigned back = 1; back <= degree; ++back) {
      if ((polynomial >> (degree - back) & 1U) != 0) numbers[k] ^= numbers[k - back] << back;
    }
  }
  return numbers;
}

}  // namespace

dm_sobol_axis sobol_table(std::size_t axis) {
  const auto numbers = direction_numbers(axis);
  dm_sobol_axis table{};
  for (unsigned k = 0; k < digits; ++k) {
    dm_u32* part = table.parts[k / 6];
    const unsigned bit = 1U << (k % 6);
    const dm_u32 direction = dm_reversed(numbers[k] << (digits - 1 - k));
    for (unsigned lower = 0; lower < bit; ++lower) part[bit + lower] = part[lower] ^ direction;
  }
  return table;
}

}  // namespace dicemill

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/base/error.hpp"
#include "kernels/round.hpp"

namespace dicemill {
namespace {

BinnedSum sum_of(std::span<const double> terms) {
  BinnedSum sum;
  for (const double term : terms) sum.merge(BinnedSum(term));
  return sum;
}

double total(const std::vector<double>& terms) {
  return static_cast<double>(sum_of(terms).value());
}

TEST_CASE("a binned sum is the same in any order and however it is split") {
  std::mt19937_64 random(1);
  for (const int spread : {1, 40, 100, 1000}) {
    std::vector<double> terms(300);
    for (double& term : terms) {
      term = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                        std::uniform_int_distribution(-spread, spread)(random));
    }
    const BinnedSum whole = sum_of(terms);
    for (int trial = 0; trial < 50; ++trial) {
      std::shuffle(terms.begin(), terms.end(), random);
      const std::size_t cut = random() % terms.size();
      BinnedSum parts = sum_of(std::span(terms).subspan(cut));
      parts.merge(sum_of(std::span(terms).first(cut)));
      CHECK(parts == whole);
    }
  }
}

TEST_CASE("a binned sum holds any one double exactly") {
  for (int exponent = -1074; exponent <= 1023; ++exponent) {
    const double term = -std::ldexp(2 - 0x1p-52, exponent);
    REQUIRE(total({term}) == term);
    REQUIRE(BinnedSum(term).largest() == -term);
  }
  CHECK(total({0x1p-1074, 0x1p-1074}) == 0x1p-1073);
  CHECK(BinnedSum(-0.0).is_empty());
}

TEST_CASE("a binned sum keeps 64 bits below its largest term, and never overflows") {
  for (int exponent = -1000; exponent <= 1023; ++exponent) {
    const double large = std::ldexp(1, exponent);
    REQUIRE(total({large, large * 0x1p-64, -large}) == large * 0x1p-64);
  }
  CHECK(total({1e308, 1e308, 1e308, -1e308, -1e308}) == 1e308);
  CHECK(total(std::vector(10, 0.1)) == 1);

  BinnedSum many(0.1);
  for (int doubling = 0; doubling < 60; ++doubling) many.merge(BinnedSum(many));
  CHECK(static_cast<double>(many.value()) == 0.1 * 0x1p60);
}

TEST_CASE("merging lists of sums keeps their order and adds their twins") {
  std::vector<SlotSum> sums = {{0, 1, BinnedSum(1)}, {0, 5, BinnedSum(2)}, {2, 0, BinnedSum(3)}};
  merge_sums(sums, {});
  merge_sums(sums, std::vector<SlotSum>{
                       {0, 5, BinnedSum(10)}, {1, 9, BinnedSum(20)}, {3, 0, BinnedSum(30)}});
  std::vector<double> flat;
  for (const auto& [strand, slot, sum] : sums) {
    flat.insert(flat.end(), {1.0 * strand, 1.0 * slot, static_cast<double>(sum.value())});
  }
  CHECK(flat == std::vector<double>{0, 1, 1, 0, 5, 12, 1, 9, 20, 2, 0, 3, 3, 0, 30});
}

const Shape shape = {.axes = 1, .parameters = 2, .outputs = 3, .slots = 4, .timeout_seconds = 0.5};
const Round a_round = {.seed = ~0ULL,
                       .parameters = {-0.0, 2},
                       .map = {2, {0, 0.5, -0.5, 1.5}},
                       .strands = {{1ULL << 60U, 5'000'000'000}, {3, 4}},
                       .wants_values = true};

TEST_CASE("rounds, replies and shapes survive the wire") {
  const Round round = decode_round(encode(a_round), shape);
  CHECK(round.seed == ~0ULL);
  CHECK(std::signbit(round.parameters.at(0)));
  CHECK(round.map.lines.at(3) == 1.5);
  CHECK(round.strands.at(0).first_address == 1ULL << 60U);
  CHECK(round.samples() == 5'000'000'004);
  CHECK(round.wants_values);

  const Reply reply = decode_reply(encode(
      Reply{Fault{1ULL << 40U, {DM_BAD_INDEX, 1, 2, 3}}, {{1, 2, BinnedSum(-0.3)}}, {4, 5}}));
  REQUIRE(reply.fault);
  CHECK(reply.fault->item == 1ULL << 40U);
  CHECK(reply.fault->cause.second == 3);
  CHECK(reply.sums.at(0).sum == BinnedSum(-0.3));
  CHECK(reply.values == std::vector<double>{4, 5});

  CHECK(decode_shape(encode(shape)).slots == 4);
  CHECK(decode_shape(encode(shape)).timeout_seconds == 0.5);
}

TEST_CASE("malformed bytes are an error") {
  const std::string bytes = encode(a_round);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(decode_round(bytes.substr(0, size), shape), Error);
  }
  CHECK_THROWS_AS(decode_round(bytes, {.axes = 2, .parameters = 2}), Error);
  CHECK_THROWS_AS(decode_round(bytes, {.axes = 1, .parameters = 1}), Error);
  CHECK_THROWS_AS(decode_reply(bytes), Error);
  CHECK_THROWS_AS(decode_shape("\xdd\xff\xff\xff\xff"), Error);  // an array of 2^32 - 1 elements
}

}  // namespace
}  // namespace dicemill

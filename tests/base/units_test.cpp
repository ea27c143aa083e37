#include "common/base/units.hpp"

#include <doctest/doctest.h>

#include "common/base/error.hpp"

namespace dicemill {

TEST_CASE("counts are exact however they are written") {
  CHECK(parse_count("0", "n") == 0);
  CHECK(parse_count("1e9", "n") == 1'000'000'000);
  CHECK(parse_count("1E+09", "n") == 1'000'000'000);
  CHECK(parse_count("2.5e6", "n") == 2'500'000);
  CHECK(parse_count("1_000_000", "n") == 1'000'000);
  CHECK(parse_count("100.0", "n") == 100);
  CHECK(parse_count("1500e-2", "n") == 15);
  CHECK(parse_count("9.007199254740993e15", "n") == 9'007'199'254'740'993);
  CHECK(parse_count("18446744073709551615", "n") == 18'446'744'073'709'551'615U);
}

TEST_CASE("what is not a whole number of 64 bits is no count") {
  for (const char* text : {"", ".", "-1", "1.5", "1e-1", "1e", "e9", "1,000", "1__0", "_1", "10k",
                           "inf", "nan", "0x10", "18446744073709551616", "1e20", "1e99999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_count(text, "n"), InputError);
  }
  CHECK_THROWS_WITH(parse_count("many", "--samples"),
                    "--samples: 'many' is not a count; write a whole number such as 1000 or 1e9");
}

TEST_CASE("numbers are finite, and read in full") {
  CHECK(parse_number("-1e-4", "x") == -1e-4);
  CHECK(parse_number(" +.5 ", "x") == 0.5);
  CHECK(parse_number("1_000.25", "x") == 1000.25);
  CHECK(parse_number("5e-324", "x") == 5e-324);
  for (const char* text : {"", "0,5", "1%", "+-1", "nan", "inf", "1e999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_number(text, "x"), InputError);
  }
}

TEST_CASE("durations come out in seconds") {
  CHECK(parse_duration("250ms", "t") == 0.25);
  CHECK(parse_duration("90s", "t") == 90);
  CHECK(parse_duration("10m", "t") == 600);
  CHECK(parse_duration("10 min", "t") == 600);
  CHECK(parse_duration("1.5h", "t") == 5400);
  CHECK(parse_duration("1h30m", "t") == 5400);
  CHECK(parse_duration("1h 30m", "t") == 5400);
  CHECK(parse_duration("2d", "t") == 172800);
  CHECK(parse_duration("2.5", "t") == 2.5);
  for (const char* text : {"", "s", "-1", "-1s", "1h30", "1:30", "3 weeks", "inf", "1e308d"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_duration(text, "t"), InputError);
  }
}

}  // namespace dicemill

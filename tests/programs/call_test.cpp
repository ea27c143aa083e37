#include <doctest/doctest.h>

#include <set>

#include "programs/call_command.hpp"
#include "programs/call_output.hpp"
#include "programs/runners/call_runner.hpp"

namespace dicemill {

TEST_CASE("a call's numbers read as C, Fortran and Python print them") {
  const std::vector<double> expected = {1e-3, -2.5, 1e-100};
  for (const char* line :
       {"0.001 -2.5 1e-100", "1.000000e-03\t-0x1.4p+1\t1E-100", "+.001,-2.5,1e-100,",
        "   1.0D-03  -0.25d+01   1.0-100 ", "0.1E-02, -2.5Q0, 0.1-099", "(0.001, -2.5, 1e-100)",
        "[ 1.0e-003 -2.5e+000  1.0e-100]", "[np.float64(0.001), np.float32(-2.5), 1e-100]"}) {
    CAPTURE(std::string(line));
    CHECK(numbers_in_line(line, 3) == expected);
  }
  CHECK(numbers_in_line("1.5+300 1e-400 7", 3) == std::vector<double>{1.5e300, 0, 7});
}

TEST_CASE("a call's line that is not just its numbers is refused") {
  for (const auto& [line, cause] :
       std::map<std::string, std::string>{{"", "nothing"},
                                          {"1", "too few"},
                                          {"1 2 3", "too many"},
                                          {"mean= 1", "the text 'mean='"},
                                          {"1 2s", "the text '2s'"},
                                          {"1 1.0-2.0", "the text"},
                                          {"1 10-100", "the text"},
                                          {"1 *****", "the text"},
                                          {"1 -nan", "NaN"},
                                          {"NaN 1", "NaN"},
                                          {"1 +Infinity", "infinite"},
                                          {"1 1e999", "infinite"}}) {
    const std::string printed = line;
    const std::string expected = cause;
    CHECK_THROWS_WITH(numbers_in_line(printed, 2), doctest::Contains(expected.c_str()));
  }
}

TEST_CASE("a call's last line is found however its output is cut") {
  const std::string output = "step 1\r\n50%\r1 2\r\n \t\r\n\n";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    LastLine last;
    last.add(output.substr(0, cut));
    last.add(output.substr(cut));
    CHECK(last.line() == "1 2");
  }
  LastLine last;
  last.add(std::string(2 * LastLine::longest, '0'));
  CHECK_THROWS_WITH(numbers_in_line(last.line(), 1), doctest::Contains("too much"));
  last.add("\n3");
  CHECK(last.line() == "3");
}

TEST_CASE("a call's placeholders are filled once, within their words") {
  const std::vector<std::string> command = {"--box={lo}:{hi}", "{{{lo}}}", "a}", ""};
  CHECK(placeholders_in(command) == std::set<std::string>{"hi", "lo"});
  CHECK(filled_command(command, {{"lo", "0 1"}, {"hi", "{lo}"}}) ==
        std::vector<std::string>{"--box=0 1:{lo}", "{0 1}", "a}", ""});
  CHECK_THROWS(placeholders_in({"{seed"}));
}

TEST_CASE("every call gets a positive 32-bit seed of its own") {
  // So many random seeds would collide some twenty times.
  constexpr std::size_t calls = 300'000;
  std::set<std::int32_t> seeds;
  for (std::uint64_t call = 1; call <= calls; ++call) {
    seeds.insert(static_cast<std::int32_t>(seed_of_call(1, most_program_calls - call)));
  }
  CHECK(seeds.size() == calls);
  CHECK(*seeds.begin() > 0);
  CHECK(seed_of_call(1, 0) != seed_of_call(2, 0));
}

}  // namespace dicemill

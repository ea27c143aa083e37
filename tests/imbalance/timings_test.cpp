#include <doctest/doctest.h>

#include <array>

#include "cli/imbalance/timings_file.hpp"
#include "common/base/error.hpp"

namespace dicemill {
namespace {

Timings timings_from(std::string_view text, StepRange steps = {}) {
  const TemporaryDirectory folder;
  write_file(folder.path() / "t.csv", text);
  return read_timings(folder.path() / "t.csv", steps);
}

double lost_in(const Timings& timings) {
  double lost = 0;
  timings.each_step([&](const TimedStep& step) { lost += step.imbalance.lost; });
  return lost;
}

void check_timings_refused(const std::string& text, const std::string& part) {
  CAPTURE(text.substr(0, 200));
  CHECK_THROWS_WITH_AS(timings_from(text), doctest::Contains(part.c_str()), InputError);
}

}  // namespace

TEST_CASE("a round loses the busiest worker's time minus the mean") {
  const Imbalance uneven = imbalance_of(std::array{1.0, 6.0, 2.0});
  CHECK(uneven.lost == 3);
  CHECK(uneven.mean == 3);
  CHECK(uneven.place == 1);
  CHECK(imbalance_of(std::array{6.0, 2.0}, 2).lost == 4);
  CHECK(imbalance_of(std::array{0.1, 0.1, 0.1}).lost == 0);
}

TEST_CASE("timings give the same figure however they were saved") {
  for (const std::string text : {
           "step,rank,seconds\n0,0,3.5\n0,1,1\n1,0,1\n1,1,3\n",
           "\357\273\277Step,RANK,Seconds\r\n0,0,3.5\r\n0,1,1\r\n1,0,1\r\n1,1,3",
           "step,rank,seconds\r1,1,3\r0,1,1\r1,0,1\r0,0,3.5\r",
           "seconds;rank;step\n3,5;0;0\n;;\n1;1;0\n\n1;0;1\n3;1;1\n;;\n",
           "step\trank\tseconds\n0\t0\t3,5\n0\t1\t1\n1\t0\t1\n1\t1\t3\n",
           "sep=:\nstep:rank:seconds\n0:0:3.5\n0:1:1\n1:0:1\n1:1:3\n",
           "# step rank seconds\n 0  0 35D-1\n# seconds by rank and step\n0 1\t1\n1 0 1\n1 1 3\n",
           "\"step\",\"rank\",\"seconds\"\n\"0\",\"0\",\"3,5\"\n0,1,1\n1,0,1\n1,1,3\n",
           "step, rank, seconds,\n0.0, 0.0, 3.5,\n0, 01, 1,\n1e0, 0, 1,\n1, 1, 3,\n",
           "Seconds by step and rank\nRanks,2\n\nstep,rank,seconds\n0,0,3.5\n0,1,1\n1,0,1\n1,1,3\n",
           ",note,step,rank,seconds\n7,\"a,\nb\",0,0,3.5\n8,5\" disk,0,1,1\n9,,1,0,1\n,,1,1,3\n",
           "step,rank,seconds\n0,ada,3.5\n0,bob,1\n1,ada,1\n1,bob,3\n",
           "step,rank,seconds\n0,0,3\n0,1,1\n1,0,1\n1,1,3\n0,0,0.5\n",
           ("Rank 0\nstep,rank,seconds\n0,0,3.5\n1,0,1\n"
            "Rank 1\n\357\273\277rank;step;seconds\n1;0;1\n1;1;3\n"),
       }) {
    CAPTURE(text);
    const Timings timings = timings_from(text);
    CHECK(lost_in(timings) == 2.25);
    CHECK(timings.warnings().empty());
  }
}

TEST_CASE("UTF-16 is read across chunks, whichever character they cut") {
  std::u16string text = u"\ufeffstep\trank\tseconds\r\n";
  for (int i = 0; i < 30'000; ++i) text += u"0\t\U0001F3B2\t1\r\n0\tab\t0\r\n\n\n";
  const Timings timings = timings_from({reinterpret_cast<char*>(text.data()), 2 * text.size()});
  CHECK(timings.ranks() == 2);
  CHECK(lost_in(timings) == 15'000);
}

TEST_CASE("a rank that is missing from a step counts 0, with a warning") {
  const std::string text = "step,rank,seconds\n0,0,3\n0,1,3\n0,2,3\n1,0,3\n1,2,3\n2,2,3\n";
  const Timings timings = timings_from(text);
  CHECK(lost_in(timings) == 3);
  CHECK(timings.warnings() ==
        std::vector<std::string>{"rank '1' is missing from step 1, and "
                                 "counts 0 s there; 3 rows are missing in all"});
  CHECK(lost_in(timings_from(text, {2, 2})) == 2);
  CHECK(timings_from(text, {0, 0}).warnings().empty());
  CHECK_THROWS_WITH(timings_from(text, {5, 9}), doctest::Contains("choose from 0 to 2"));
}

TEST_CASE("doubtful ranks are pointed out") {
  const auto warning = [](const std::string& rows) {
    return timings_from("step,rank,seconds\n" + rows).warnings().at(0);
  };
  CHECK(warning("0,0,1\n0,2,1\n").find("rank 1 has no row at all") != std::string::npos);
  CHECK(warning("0,0,1\n0,all,1\n").starts_with("'all' counts as a rank"));
  CHECK(warning("0,a,1\n0,b,1\n1,a,1\n").starts_with("rank 'b' is missing from step 1"));
}

TEST_CASE("steps that each have a rank of their own need no grid") {
  Timings timings;
  constexpr int count = 200'000;
  for (int i = 0; i < count; ++i) timings.add(i, timings.rank_numbered(i), 1);
  timings.finish();
  CHECK(lost_in(timings) == doctest::Approx(count - 1).epsilon(1e-9));
}

TEST_CASE("a bad row of timings is refused with its line") {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"1,0,-1", "column 3: -1 seconds is negative"},
      {"1,0,NaN", "column 3: 'NaN' is not a number"},
      {"1,0,#N/A", "column 3: '#N/A' is not a number"},
      {"1,0,3 ms", "column 3: '3 ms' is not a number"},
      {"1,0,1e308", "column 3: '1e308' is not a number"},
      {"1,0,", "column 3: 'seconds' has no value"},
      {"1,0", "column 3: 'seconds' has no value"},
      {"1,,1", "column 2: 'rank' has no value"},
      {"1,nan,1", "column 2: 'nan' is no rank"},
      {"1,-1,1", "column 2: the rank -1 is negative"},
      {"0.5,0,1", "column 1: '0.5' is no step"},
      {"\"1,000\",0,1", "column 1: '1,000' is no step"},
      {"#REF!,0,1", "column 1: '#REF!' is no step"},
      {"Total,,12", "column 1: 'Total' is no step"},
      {"1,0,3,5", "column 3: 3,5 may be one number or two cells"},
      {"1,0,\"1,234\"", "column 3: '1,234' may be a decimal"},
  };
  for (const auto& [row, complaint] : rows) {
    check_timings_refused("step,rank,seconds\r\n0,0,1\r\n" + row + "\r\n2,0,1\r\n",
                          "t.csv:3: row 3, " + complaint);
  }
}

TEST_CASE("a file that holds no timings is refused") {
  const std::string header = "step,rank,seconds\n";
  check_timings_refused("", "the file is empty");
  check_timings_refused(header, "no rows below the header");
  check_timings_refused("0,0,3\n0,1,1\n",
                        ":1: '0,0,3' has no column named step or rank or seconds");
  check_timings_refused("Title\nstep;rank;ms\n0;0;3\n",
                        ":2: 'step;rank;ms' has no column named sec");
  check_timings_refused("step,rank,seconds,Rank\n", ":1: two columns are named 'rank'");
  check_timings_refused("0,1,1\n" + header + "0,0,3\n", ":1: this row stands above the header");
  check_timings_refused(header + "0,0,3\n0;1;1\n", ":3: '0;1;1' has no number");
  check_timings_refused(header + "0,0,3\n1;1;30\n" + header + "2,0,1\n", ":3: this row stands");
  check_timings_refused(header + ",,ms\n0,0,3\n", ":2: ',,ms' has no number");
  check_timings_refused(header + "1,0,0,3.5\n", ":2: the row has 4 cells, but the header has 3");
  check_timings_refused(header + "0,\"a,3\n0,b,1\n", ":2: a quote opens here");
  check_timings_refused(header + "0,\"a,3\n0,\"b,1\n", ":2: a quote opens here");
}

}  // namespace dicemill

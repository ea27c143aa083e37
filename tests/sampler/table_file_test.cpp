#include "common/input/table_file.hpp"

#include "common/input/npy.hpp"
#include "sampler/store/packing.hpp"
#include "tests/sampler/job_folder.hpp"

namespace dicemill {
namespace {

using Numbers = std::vector<double>;

Table read(const JobFolder& folder, std::string_view text, std::size_t cells_left = 1'000'000) {
  folder.write("t.csv", text);
  return read_table_file(folder.path() / "t.csv", cells_left);
}

void check_refused(std::string_view text, const std::string& start) {
  const JobFolder folder;
  check_message(folder.refusal_of([&] { return read(folder, text); }), "t.csv:" + start);
}

}  // namespace

TEST_CASE("a .npy table may be of half precision") {
  const JobFolder folder;
  const auto read_halves = [&](const std::vector<std::uint16_t>& bits) {
    std::string file = npy_header({bits.size()});
    file.replace(file.find("<f8"), 3, "<f2");
    folder.write("t.npy", file.append(bytes_of(bits)));
    return read_table_file(folder.path() / "t.npy", 100);
  };
  CHECK(read_halves({0, 0x3c00, 0xc100, 0x7bff, 0x0400, 0x8001}).cells ==
        Numbers{0, 1, -2.5, 65504, 0x1p-14, -0x1p-24});
  check_message(folder.refusal_of([&] {
    return read_halves({0, 0xfc00});
  }),
                "t.npy has -inf at [1]");
}

TEST_CASE("a table gives the same numbers however it was saved") {
  const JobFolder folder;
  for (const std::string text : {
           "1,0.5\n20,-0.001\n",
           "1,0.5\r\n20,-0.001",
           "1,0.5\r20,-0.001\r",
           "\357\273\2771,0.5\n20,-0.001\n",
           "energy,flux\n1,0.5\n20,-0.001\n",
           "2theta,y1\n1,0.5\n20,-0.001\n",
           "\"energy\n(keV)\",flux\n1,0.5\n20,-0.001\n",
           "Lamp 3\nRun,42\n\nenergy,flux\nkeV,1/s\n1,0.5\n20,-0.001\n",
           "# 1,2\n1,0.5 # peak\n  # more\n20,-0.001\n",
           "\n,\n1,0.5,\n \n,,\n20,-0.001,,\n\n",
           ",energy,flux\n,1,0.5\n,20,-0.001\n",
           "\"1\",\"0.5\"\n\" 20\" , \"-0.001\"\n",
           " +1 ,\t.5\n2E1, −1e-3\n",
           "energy;flux\n1;0,5\n20;-0,001\n",
           "sep=;\n1;0.5\n20;-0.001\n",
           "sep=|\n1|0.5\n20|-0.001\n",
           "1,\"0,5\"\n20,\"-0,001\"\n",
           "photon energy\tflux\n1\t0,5\n20\t-0,001\n",
           "   1.0D+00   5.0d-01\n   2.0D+01\t-1.0D-03\n",
           "1,0 0,5\n20,0 -0,001\n",
       }) {
    CAPTURE(text);
    const Table table = read(folder, text);
    CHECK(table.columns == 2);
    CHECK(table.cells == Numbers{1, 0.5, 20, -0.001});
  }
}

TEST_CASE("a single column may have a title, if an empty line sets it apart") {
  CHECK(read(JobFolder(), "Lamp 3\n\nflux\n0.5\n\n2\n").cells == Numbers{0.5, 2});
}

TEST_CASE("a bad cell is named by its line and column") {
  check_refused("x,y\r\n\r\n1,2\r\n3,oops\r\n", "4: row 4, column 2: 'oops' is not a finite");
  check_refused("1,2\n3,NaN\n", "2: row 2, column 2: 'NaN' is not a finite number");
  check_refused("1,2\n3,1e999\n", "2: row 2, column 2: '1e999' is not a finite number");
  check_refused("1,2\n#N/A,4\n", "2: row 2, column 1: '#N/A' is not a finite number");
  check_refused("1,2,3\n4,,6\n", "2: row 2, column 2: the cell is empty");
  check_refused("1,2\n3,\n", "2: row 2, column 2: the cell is empty");
  check_refused("x\n\"\"\n3\n", "2: row 2, column 1: the cell is empty");
  check_refused("1,2\n3\n", "2: row 2, column 2: the row has 1 cell, but row 1 has 2");
  check_refused("1,2\n3,4,5\n", "2: row 2, column 3: the row has 3 cells, but row 1 has 2");
}

TEST_CASE("a first row with a mistake is not taken for a header") {
  check_refused("1,2x\n3,4\n", "1: row 1, column 2: '2x'");
  check_refused("x,y\noops,2\n3,4\n", "2: row 2, column 1: 'oops'");
  check_refused("1.O,2.O\n3,4\n", "1: row 1, column 1: '1.O'");
  check_refused("O.5\n1\n", "1: row 1, column 1: 'O.5'");
  check_refused("nan,nan\n3,4\n", "1: row 1, column 1: 'nan'");
  check_refused("1,,3\n4,5,6\n", "1: row 1, column 2: the cell is empty");
  check_refused(",2\n3,4\n", "1: row 1, column 1: the cell is empty");
  check_refused("x,y\n,2\n", "2: row 2, column 1: the cell is empty");
  check_refused("1,\n3,4\n", "1: row 1, column 2: the cell is empty");
  check_refused("x,y\n1,\n3,\n", "2: row 2, column 2: the cell is empty");
  check_refused("flux\noops\n1\n", "2: row 2, column 1: 'oops' may be a header or a bad value");
  check_refused("about 0.5\n1\n", "1: row 1, column 1: 'about 0.5' may be a header or a bad");
  check_refused("name,z\niron,26\ngold,79\n", "2: row 2, column 1: 'iron'");
}

TEST_CASE("a comma or point with two meanings is not guessed at") {
  check_refused("1,\"1,234\"\n", "1: row 1, column 2: '1,234' may be a decimal or a number in");
  check_refused("1;1.234\n", "1: row 1, column 2: '1.234' may be a decimal or a number in");
  check_refused("1.234;0,5\n", "1: row 1, column 2: '0,5' has a comma, but '1.234'");
  check_refused("x,y\n1,5,2,5\n", "1: the header has 2 columns, but row 2 has 4");
  check_refused("flux\n1,5\n2,25\n", "2: the rows may be two columns, or one with decimal commas");
  check_refused("1,5\n2,05\n", "1: the rows may be two columns, or one with decimal commas");

  const JobFolder folder;
  CHECK(read(folder, "sep=;\nflux\n1,5\n2,25\n").cells == Numbers{1.5, 2.25});
  CHECK(read(folder, "sep=,\nflux\n1,5\n2,25\n").cells == Numbers{1, 5, 2, 25});
  CHECK(read(folder, "1;1.2340\n2;1.235\n").cells == Numbers{1, 1.234, 2, 1.235});
}

TEST_CASE("a table may be saved as UTF-16") {
  const JobFolder folder;
  CHECK(read(folder, {"\377\3761\0\t\0002\0", 8}).cells == Numbers{1, 2});
  CHECK(read(folder, {"\376\377\0001\0\t\0002", 8}).cells == Numbers{1, 2});
}

TEST_CASE("a file that holds no table is refused") {
  check_refused("", "1: the table has no row of numbers");
  check_refused("energy,flux\n", "1: the table has no row of numbers");
  check_refused(std::string("\xff\xfe\x31\0\x32", 5), " the file starts as UTF-16, but is not");
  check_refused(std::string("PK\3\4\0", 5), "1: the file is not plain text");
  check_refused(std::string(2 << 20, '1'), "1: the line is longer than the limit");
}

TEST_CASE("a long table is read whole, up to the cells that are left") {
  std::string text;
  Numbers expected;
  for (int i = 0; i < 30'000; ++i) {
    text += std::to_string(i) + "\r\n";
    expected.push_back(i);
  }
  const JobFolder folder;
  CHECK(read(folder, text, 30'000).cells == expected);
  check_message(folder.refusal_of([&] { return read(folder, text, 29'999); }),
                "t.csv:30000: the job's tables pass the limit");
}

}  // namespace dicemill

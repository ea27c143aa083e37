#include <csignal>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

using ColumnsByName = std::map<std::string, std::vector<double>>;

ColumnsByName columns_in_csv(const fs::path& path) {
  std::ifstream file(path);
  std::vector<std::string> names;
  ColumnsByName columns;
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    const bool is_header = names.empty();
    std::size_t at = 0;
    for (std::string cell; std::getline(cells, cell, ',');) {
      if (is_header) names.push_back(cell);
      if (!is_header) columns[names.at(at++)].push_back(std::strtod(cell.c_str(), nullptr));
    }
  }
  return columns;
}

std::string npy_of(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

/// The header's text, and the doubles after it.
std::pair<std::string, std::vector<double>> parts_of_npy(const fs::path& path) {
  const std::string bytes = read_file(path);
  const std::size_t start = bytes.find('\n', 10) + 1;
  REQUIRE(start % 64 == 0);
  std::vector<double> numbers((bytes.size() - start) / sizeof(double));
  std::memcpy(numbers.data(), &bytes[start], bytes.size() - start);
  return {bytes.substr(10, start - 10), numbers};
}

Json study_bits(const Json& result) { return {bits_of(result), result.at("statistics")}; }

Json sweep_bits(const Json& sweep) {
  Json points;
  for (const Json& point : sweep.at("points")) points.push_back(study_bits(point));
  return points;
}

void write_study(const Workspace& here) {
  here.write("study.c", R"(void model(Sample *s) {
      double loss = s->in.cost;
      for (int i = 0; i < s->in.claims; i++) loss += s->in.size[i % 3] * uniform(s);
      s->out.loss = loss;
      for (int i = 0; i < 2; i++) s->out.part[i] = s->in.size[i];
      s->out.chance = s->in.claims == 0 ? -INFINITY : -1000 - loss;
      tally(s, spread, loss, 1);
    })");
  here.write("study.toml", R"([model]
    source = "study.c"
    outputs = ["loss", "part[2]"]
    log_outputs = ["chance"]
    [inputs]
    cost = { normal = { mean = 1, sd = 1 }, truncate = [0, inf] }
    claims = { poisson = 2 }
    size = { gamma = { shape = 2, scale = 1 }, count = 3 }
    [histograms]
    spread = { range = [0, 8], bins = 4 }
    [derived]
    gap = "part[1] - 2 * part[0]"
    [statistics]
    loss = { sd = true, quantiles = [0.1, 0.9999], shortfall = [0.99], sensitivity = true }
    )");
}

/// Its calls are listed in calls.log, which a private farm's programs can reach.
void write_solver(const Workspace& here) {
  here.write("solver.sh", R"(echo "$2 $3" >> "$1"
    exec awk -v a="$2" -v b="$3" 'BEGIN { split(b, c, ","); printf "%.17g\n", a + 2 * c[1] * c[2] }')");
  here.write("solver.toml", fmt::format(R"([[model.program]]
    command = ["sh", "solver.sh", "{}", "{{load}}", "{{flag}}"]
    files = ["solver.sh"]
    [inputs]
    load = {{ weibull = {{ shape = 1, scale = 1 }} }}
    flag = {{ bernoulli = 0.5, count = 2 }}
    [statistics]
    value = {{ quantiles = [0.9], sensitivity = true }}
    )",
                                        (here.path() / "calls.log").string()));
}

/// How many calls there were, once it is checked that none was made twice.
std::size_t calls_of_solver(const Workspace& here) {
  std::ifstream log(here.path() / "calls.log");
  std::multiset<std::string> calls;
  for (std::string line; std::getline(log, line);) calls.insert(line);
  CHECK(std::ranges::adjacent_find(calls) == calls.end());
  return calls.size();
}

}  // namespace

TEST_CASE("a study has the same bits on any device, and keeps them in its file" *
          doctest::test_suite("long")) {
  const Workspace here;
  write_study(here);
  const Words job = {"run", "study.toml", "--samples", "1e5"};
  const Json result = here.result(job + Words{"--threads", "1", "--device", "cpu"});
  CHECK(errors_from(result["outputs"]["gap"], -2) < 4);
  CHECK(result["outputs"]["chance"]["mean"].is_null());
  CHECK(result["outputs"]["chance"]["log_mean"] < -1000);
  CHECK(result["statistics"]["loss"]["quantiles"][1]["p"] == 0.9999);
  CHECK(result["statistics"]["loss"]["total"]["size[2]"]["mean"] > 0);
  CHECK(result["histograms"]["spread"]["mean"].size() == 4);
  for (const Words& pool : {Words{"--cpu-level", "x86-64-v2"}, Words{"--device", "opencl"}})
    CHECK_MESSAGE(study_bits(here.result(job + pool)) == study_bits(result), pool.back());

  const std::string file = "study-1.run";
  CHECK(study_bits(here.result({"resume", file, "--histograms", "out"})) == study_bits(result));
  const auto [header, means] = parts_of_npy(here.path() / "out/spread.npy");
  CHECK(contains(header, "'shape': (4,)"));
  CHECK(Json(means) == result["histograms"]["spread"]["mean"]);

  REQUIRE(here.run({"report", file}).exit.succeeded());
  const std::string page = read_file(here.path() / "study-1.html");
  for (const char* part :
       {"quantile 0.9999: ", "share of the variance of loss", "inputs that matter most"})
    CHECK_MESSAGE(contains(page, part), part);
}

TEST_CASE("the examples of studies land within four errors of their exact values" *
          doctest::test_suite("long")) {
  const Workspace here;
  const Json beam = here.result({"run", example("reliability.toml")});
  CHECK(errors_from(beam["outputs"]["fails"], 2.614667605e-6) < 4);
  CHECK(errors_from(beam["statistics"]["margin"]["quantiles"][0], 92.880432) < 4);
  CHECK(errors_from(beam["statistics"]["margin"]["total"]["wind"], 4.0 / 14) < 4);
  const Json loss = here.result({"run", example("portfolio.toml")})["statistics"]["loss"];
  CHECK(errors_from(loss["quantiles"][1], 27.055384554) < 4);
  CHECK(errors_from(loss["shortfall"][0], 22.591601883) < 4);
  const Json fit = here.result({"run", example("evidence.toml")})["outputs"]["evidence"];
  CHECK(errors_from({{"mean", fit["log_mean"]}, {"error", fit["log_error"]}}, -932.88102803857) <
        4);
  const Json solved = here.result({"run", example("solver/solver.toml")});
  CHECK(errors_from(solved["statistics"]["sag"]["quantiles"][0], 8.987489932) < 4);
}

TEST_CASE("weighted samples give the run's means, and events have their distribution") {
  const Workspace here;
  here.write("tail.toml", R"([model]
    expression = "(weight > 9) * x[0]"
    bounds = [0, 2]
    [inputs]
    weight = { weibull = { shape = 1, scale = 1 } }
    )");
  CHECK(errors_from(here.result({"run", "tail.toml"})["outputs"]["value"], 2 * std::exp(-9)) < 4);
  REQUIRE(
      here.run({"samples", "tail-1.run", "--count", "1e5", "--out", "all.csv"}).exit.succeeded());
  ColumnsByName all = columns_in_csv(here.path() / "all.csv");
  REQUIRE(all["weight"].size() == 100'000);
  double mean = 0;
  for (std::size_t i = 0; i < 100'000; ++i) {
    mean += all["weight"][i] * all["value"][i] / 1e5;
    REQUIRE(all["value"][i] == (all["in.weight"][i] > 9 ? all["x[0]"][i] : 0));
  }
  CHECK(mean / (2 * std::exp(-9)) == doctest::Approx(1).epsilon(0.005));

  REQUIRE(here.run({"samples", "tail-1.run", "--unweighted", "value", "--out", "events.npy"})
              .exit.succeeded());
  const auto [header, cells] = parts_of_npy(here.path() / "events.npy");
  CHECK(contains(header,
                 "[('x[0]', '<f8'), ('in.weight', '<f8'), ('value', '<f8'), ('weight', '<f8')]"));
  REQUIRE(cells.size() == 40'000);
  for (std::size_t column = 0; column < 2; ++column) {
    std::vector<double> shares;
    for (std::size_t i = column; i < cells.size(); i += 4)
      shares.push_back(column == 0 ? cells[i] * cells[i] / 4 : -std::expm1(9 - cells[i]));
    std::ranges::sort(shares);
    double gap = 0;
    for (std::size_t i = 0; i < shares.size(); ++i)
      gap = std::max(gap, std::fabs(shares[i] - static_cast<double>(i) / 1e4));
    CHECK(gap < 0.0163);  // Kolmogorov's test at 1%
  }
  CHECK(contains(
      here.complaint({"samples", "tail-1.run", "--unweighted", "valu", "--out", "no.csv"}, 2),
      "did you mean 'value'"));
  CHECK(contains(here.complaint({"samples", "tail-1.run", "--out", "no.txt"}, 2), ".csv or .npy"));
  CHECK_FALSE(fs::exists(here.path() / "no.csv"));
}

TEST_CASE("a solver is called once for each point, whatever is asked of the run later") {
  const Workspace here;
  write_solver(here);
  const Json first = here.result({"run", "solver.toml", "--samples", "700"});
  CHECK(errors_from(first["outputs"]["value"], 1.5) < 4);
  CHECK(errors_from(first["statistics"]["value"]["total"]["load"], 4.0 / 7) < 4);
  const std::size_t calls = calls_of_solver(here);
  CHECK((calls > 300 && calls < 700));

  REQUIRE(
      here.run({"samples", "solver-1.run", "--count", "200", "--out", "a.csv"}).exit.succeeded());
  ColumnsByName rows = columns_in_csv(here.path() / "a.csv");
  for (std::size_t i = 0; i < 200; ++i)
    REQUIRE(rows["value"].at(i) == rows["load"][i] + 2 * rows["flag[0]"][i] * rows["flag[1]"][i]);
  const Json further = here.result({"run", "solver.toml", "--samples", "700", "--reuse",
                                    "solver-1.run", "--set", "statistics.value.shortfall=[0.8]"});
  CHECK(further["outputs"] == first["outputs"]);
  REQUIRE(here.run({"report", "solver-2.run"}).exit.succeeded());
  CHECK(contains(read_file(here.path() / "solver-2.html"), "unsteered samples"));
  CHECK(calls_of_solver(here) == calls);

  CHECK(here.result({"resume", "solver-2.run", "--samples", "1000"})["samples"] > 900);
  CHECK(calls_of_solver(here) > calls);
  here.write("solver.sh", "echo 1");
  CHECK(contains(here.complaint({"run", "solver.toml", "--reuse", "solver-1.run"}, 2),
                 "other files"));
  here.write("solver.sh", "exit 7");
  CHECK(contains(here.complaint({"run", "solver.toml"}, 1), "status 7"));
}

TEST_CASE(
    "a sweep of a solver that is stopped and resumed has the same bits, and repeats no call") {
  const Workspace here;
  // It hangs after its pilot of five calls while "early" exists, and at the second point while
  // "late" does.
  here.write("solver.sh", R"(cd "$1"
    if { [ -e early ] && [ $(wc -l < calls.log) = 5 ]; } || { [ -e late ] && [ $3 = 2 ]; }; then
      touch hangs; exec sleep 600
    fi
    echo "load=$2 size=$3" >> calls.log; echo "$2")");
  here.write("sweep.toml", fmt::format(R"([[model.program]]
    command = ["sh", "solver.sh", "{}", "{{load}}", "{{size}}"]
    files = ["solver.sh"]
    [parameters]
    size = 1
    [inputs]
    load = {{ weibull = {{ shape = 1, scale = 1 }} }}
    [statistics]
    value = {{ quantiles = [0.9] }}
    [sweep]
    size = [1, 2]
    )",
                                       here.path().string()));
  const Words job = {"run", here.path() / "sweep.toml", "--samples=100", "--threads=1"};
  const Json whole = here.result(job);
  const std::size_t calls = calls_of_solver(here);

  const fs::path file = here.path() / "stopped.run";
  const auto stop = [&](const Words& arguments, const char* when, int signal) {
    here.write(when, "");
    Background run(arguments);
    REQUIRE(eventually([&] { return fs::remove(here.path() / "hangs"); }));
    // The file holds a call's arguments as the log does.
    const std::string log = read_file(here.path() / "calls.log");
    const std::size_t last = log.rfind("load=");
    REQUIRE(eventually([&] {
      return contains(read_file(file), log.substr(last, log.size() - last - 1)) &&
             !fs::exists(file.string() + "-journal");
    }));
    run.process().signal(signal);
    run.finish();
    fs::remove(here.path() / when);
  };
  here.write("calls.log", "");
  stop(job + Words{"--run-file", file}, "early", SIGKILL);
  stop({"resume", file, "--threads=1"}, "late", SIGINT);
  CHECK(sweep_bits(here.result({"resume", file})) == sweep_bits(whole));
  CHECK(calls_of_solver(here) == calls);
}

TEST_CASE("stored calls are not used once a solver that is not shipped has changed") {
  const Workspace here;
  here.write("own.sh", "echo $1");
  here.write("own.toml", "[[model.program]]\ncommand = ['sh', '" +
                             (here.path() / "own.sh").string() +
                             "', '{a}']\n[inputs]\na = { uniform = [0, 1] }\n");
  REQUIRE(here.run({"run", "own.toml", "--samples", "64"}).exit.succeeded());
  here.write("own.sh", "echo 1");
  CHECK(contains(here.complaint({"run", "own.toml", "--reuse", "own-1.run"}, 2), "other files"));
  CHECK(contains(here.complaint({"resume", "own-1.run", "--samples", "128"}, 2), "has changed"));
}

TEST_CASE("a table may be a .npy file of up to three axes") {
  const Workspace here;
  // Element [i][j][k] is 100 i + 10 j + k, as big-endian 16-bit integers in Fortran's order.
  std::string cube;
  for (int place = 0; place < 12; ++place)
    cube += {'\0', static_cast<char>(100 * (place % 2) + 10 * (place / 2 % 3) + place / 6)};
  here.write("cube.npy",
             npy_of("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 2), }\n", cube));
  here.write("row.npy",
             npy_of("{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }\n", "\1\2\3"));
  const auto with_tables = [](const std::string& expression) {
    return Words{
        "integrate", expression,          "--samples", "100", "--set", "tables.cube=cube.npy",
        "--set",     "tables.row=row.npy"};
  };
  const Words job = with_tables("table(s, cube, 1, 2, 0) + table(s, row, 2) / 4");
  CHECK(here.result(job + Words{"--run-file", "a.run"})["outputs"]["value"]["mean"] == 120.75);
  CHECK(here.result({"resume", "a.run", "--samples", "200"})["outputs"]["value"]["mean"] == 120.75);
  CHECK(contains(here.complaint(with_tables("table(s, cube, 0, 0, 2)"), 1),
                 "its lengths are 2, 3 and 2"));
  CHECK(
      contains(here.complaint(with_tables("table(s, cube, 0, 0)"), 2), "table(s, cube, i, j, k)"));
  here.write("row.npy",
             npy_of("{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }\n", "\1\2"));
  CHECK(contains(here.complaint(job, 2), "row.npy is cut short"));
  here.write("row.npy", npy_of("{'descr': '<c16', 'fortran_order': False, 'shape': (3,), }\n", ""));
  CHECK(contains(here.complaint(job, 2), "does not hold plain real numbers"));
}

}  // namespace dicemill

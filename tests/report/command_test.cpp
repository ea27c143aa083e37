#include <doctest/doctest.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/report/recipe.hpp"
#include "sampler/store/database.hpp"
#include "tests/report/support.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

constexpr const char* short_run =
    "dicemill integrate 'x[0]' --dim 1 --samples 1e4 --run-file a.run";

/// Of the last result that the commands print.
nlohmann::json figures_of(const Finished& done) {
  REQUIRE_MESSAGE(!done.out.empty(), done.err);
  auto json = nlohmann::json::parse(done.out.substr(done.out.rfind("{\"format\"")));
  REQUIRE_MESSAGE(json.contains("outputs"), done.err);
  return {json.at("outputs"), json.at("histograms"), json.at("samples")};
}

/// Follows the recipe of the run that `line` makes, in an empty folder.
void check_recipe(const ReportFolder& folder, const std::string& line) {
  const auto first = figures_of(folder.shell(line));
  const report::Recipe recipe =
      report::recipe_for(report::read_run(RunReader(folder.path() / "a.run")));
  INFO(recipe.commands);
  const ReportFolder elsewhere;
  for (const auto& [name, text] : recipe.files) elsewhere.write(name, text.value_or(""));
  CHECK(figures_of(elsewhere.shell(recipe.commands)) == first);
  CHECK(!has(folder.page_after(":"), folder.path().string()));
}

TEST_CASE("the page's command and files give the same bits elsewhere, and tell of no folder") {
  const ReportFolder folder;
  SUBCASE("a job file with flags") {
    folder.write("code/own.h", "static double twice(double x) { return 2 * x; }\n");
    folder.write("code/model.c", R"(#include "own.h"
      void model(Sample *s) {
        s->out.a = twice(s->x[1]) * s->in.load + s->param.k * table(s, gain, 1, 1);
        tally(s, depth, s->x[0], s->param.j);
      })");
    folder.write("data/gain.csv", "low,high\n1,2\n3,0.1\n");
    folder.write("job.toml", fmt::format(R"([model]
      source = "{}/code/model.c"
      dimensions = 1
      outputs = ["a"]
      [inputs]
      load = {{ exponential = {{ rate = 3 }} }}
      [parameters]
      k = 1
      [tables]
      gain = "data/gain.csv"
      [histograms]
      depth = {{ range = [0, 1], bins = 2 }}
      [sweep]
      j = [1, 2]
      )",
                                         folder.path().string()));
    check_recipe(folder,
                 "dicemill run job.toml --run-file a.run --seed 7 --method vegas --samples 3e4 "
                 "--set parameters.k=0.1 --set parameters.j=1 --set model.dimensions=2 "
                 "--set 'inputs.load={normal={mean=1,sd=2}}' --set histograms.depth.bins=3 "
                 "--set 'derived.b=a * a'");
  }
  SUBCASE("a source outside the job's folder") {
    folder.write("lib/model.c", "void model(Sample *s) { s->out.value = uniform(s); }");
    folder.write("job/job.toml", "[model]\nsource = '../lib/model.c'\n");
    check_recipe(folder, "dicemill run job/job.toml --run-file a.run --samples 1000");
    CHECK(!has(folder.page_after(":"), "../lib"));
  }
  SUBCASE("a header above the model's folder") {
    folder.write("own.h", "static double twice(double x) { return 2 * x; }\n");
    folder.write("code/model.c",
                 "#include \"../own.h\"\n"
                 "void model(Sample *s) { s->out.value = twice(uniform(s)); }");
    folder.write("code/job.toml", "[model]\nsource = 'model.c'\n");
    check_recipe(folder, "dicemill run code/job.toml --run-file a.run --samples 1000");
  }
  SUBCASE("an expression with the default goal") {
    check_recipe(folder, "dicemill integrate 'x[0] < 0.3' --dim 1 --run-file a.run");
  }
  SUBCASE("an expression whose budget was raised") {
    check_recipe(folder,
                 "dicemill integrate '-exp(-x[0] * x[1])' --bounds=1:2,0:inf --samples 2e4 "
                 "--run-file a.run; dicemill resume a.run --samples 2e5");
  }
}

TEST_CASE("a run of a program names its files, and its job file has the flags applied") {
  const ReportFolder folder;
  folder.write("sim.sh", "echo 0.$1\n");
  folder.write("job.toml",
               "\xef\xbb\xbf[model]\r\nsamples_per_call = 1\r\n[[model.program]]\r\n"
               "command = ['sh', 'sim.sh', '{seed}']\r\nfiles = ['" +
                   folder.path().string() + "/sim.sh']\r\n");
  const std::string page = folder.page_after("dicemill run job.toml --samples 40 --run-file a.run");
  CHECK(has(page, "\ndicemill run job.toml\n"));
  CHECK(has(page, "\n[model]\nsamples_per_call = 1\n"));
  CHECK(has(page, "\n[sampler]\nsamples = 40\nseed = 1\n"));
  CHECK(has(page, "<td>sim.sh</td>"));
  CHECK(!has(page, folder.path().string()));
}

TEST_CASE("only an earlier report is ever replaced") {
  const ReportFolder folder;
  const std::string page = folder.page_after(short_run);
  CHECK(has(page, ">completed</b>"));
  CHECK(folder.page_after(":") == page);

  const std::string run = read_file(folder.path() / "a.run");
  folder.write("mine.html", "<!DOCTYPE html>\nmine");
  fs::create_symlink("a.run", folder.path() / "link.html");
  for (const std::string name : {"a.run", "mine.html", "link.html", "."}) {
    const Finished refused = folder.shell("dicemill report a.run --out " + name);
    CHECK(refused.exit.status == 2);
    CHECK(has(refused.err, name + " exists, and is not an earlier report"));
  }
  CHECK(read_file(folder.path() / "a.run") == run);
  CHECK(read_file(folder.path() / "mine.html") == "<!DOCTYPE html>\nmine");

  CHECK(has(folder.shell("dicemill report mine.html --out b.html").err, "is not a run file"));
  CHECK(has(folder.shell("dicemill report none.run").err, "cannot open none.run"));
  CHECK(has(folder.shell("dicemill report a.run --out no/b.html").err, "folder of no/b.html"));
  Database(folder.path() / "a.run").script("UPDATE results SET data = x'00'");
  CHECK(has(folder.shell("dicemill report a.run --out b.html").err, "a.run is damaged"));
  CHECK(!fs::exists(folder.path() / "b.html"));
}

TEST_CASE("a run that is going, and one that was killed, say so and show their estimates") {
  const ReportFolder folder;
  Background run({"integrate", "x[0]", "--dim", "1", "--method", "plain", "--time-limit", "1h",
                  "--local", "--device", "cpu", "--threads", "1", "--run-file",
                  folder.path() / "a.run"});
  std::string page;
  REQUIRE(eventually([&] {
    if (folder.shell("dicemill report a.run").exit.succeeded())
      page = read_file(folder.path() / "a.html");
    return has(page, "<section id=\"convergence\">");
  }));
  CHECK(has(page, ">still running</b>"));
  run.process().signal(SIGKILL);
  run.finish();
  page = folder.page_after(":");
  CHECK(has(page, ">unfinished</b>"));
  CHECK(has(page, "<td>value</td><td class=\"n\">0."));
}

}  // namespace
}  // namespace dicemill

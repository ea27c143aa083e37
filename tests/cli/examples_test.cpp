#include <csignal>
#include <set>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {

TEST_CASE("the examples land within four errors of their exact values") {
  const Workspace here;
  const Json gaussian = here.result({"run", example("gaussian.toml")});
  CHECK(gaussian["status"] == "converged");
  CHECK(errors_from(gaussian["outputs"]["value"], 0.0012852906501197281) < 4);
  CHECK(gaussian["outputs"]["value"]["error"] <= 1e-4 * 0.001286);

  const Json asian = here.result({"run", example("asian.toml")});
  CHECK(errors_from(asian["outputs"]["price"], 5.841672354667324) < 4);

  const Json slab = here.result({"run", example("slab.toml")});
  CHECK(errors_from(slab["outputs"]["reflected"], 0.0973946) < 4);
  CHECK(errors_from(slab["outputs"]["transmitted"], 0.6609577) < 4);
  double tallied = 0;
  for (const double bin : slab["histograms"]["depth"]["mean"]) tallied += bin;
  CHECK(tallied == doctest::Approx(slab["outputs"]["absorbed"]["mean"]).epsilon(1e-12));
}

TEST_CASE("the examples give the same bits on any threads, CPU level and device" *
          doctest::test_suite("long")) {
  const Workspace here;
  std::vector<Words> pools = {{"--threads", "2"}, {"--device", "opencl"}};
  for (const char* level : {"x86-64-v2", "x86-64-v3", "x86-64-v4"}) {
    const Words pool = {"--cpu-level", level};
    const Finished tried = here.run(Words{"integrate", "1", "--samples", "1"} + pool);
    if (contains(tried.err, "this CPU cannot run")) {
      skip(std::string("one level is not compared, as this CPU lacks ") + level);
    } else {
      pools.push_back(pool);
    }
  }
  for (const std::string name : {"gaussian", "asian", "slab"}) {
    const Words job = {"run", example(name + ".toml"), "--samples", "2e5", "--rel-error", "1e-9"};
    const Json reference = bits_of(here.result(job + Words{"--threads", "1"}, 3));
    for (const Words& pool : pools) {
      INFO(name, " with ", pool.back());
      CHECK(bits_of(here.result(job + pool, 3)) == reference);
    }
    CHECK(bits_of(here.result(job + Words{"--seed", "2"}, 3)) != reference);
  }
}

TEST_CASE("a farm gives the same bits, though a worker dies and another has no compiler" *
          doctest::test_suite("long")) {
  const Workspace here;
  const Words job = {"run", example("slab.toml"), "--rel-error", "7e-4"};
  const Json reference = here.result(job);

  const TestBroker broker;
  TestWorker doomed(broker, "doomed", {"--device", "opencl", "--threads", "1"});
  Background run(job + Words{"--json", "--farm", broker.token("submit"), "--run-file",
                             here.path() / "farm.run"});
  // Far enough in for some of its rounds to have counted, and nobody else can finish the job.
  REQUIRE(eventually([&] {
    const Json jobs = Json::parse(broker.status())["jobs"];
    return !jobs.empty() && jobs[0]["items_done"] > 10000;
  }));
  doomed.process().signal(SIGKILL);
  const TestWorker bare(broker, "bare", {"--device", "cpu"},
                        Words{"PATH=/nowhere", "HOME=" + here.path().string()});
  REQUIRE_MESSAGE(run.finish().succeeded(), run.err());

  const Json result = Json::parse(run.out());
  CHECK(bits_of(result) == bits_of(reference));
  REQUIRE(result["workers"].size() == 2);
  CHECK(result["workers"][0]["name"] == "bare");
  CHECK(result["workers"][1]["device"].get<std::string>().starts_with("opencl"));
  CHECK(result["workers"][0]["samples"].get<std::uint64_t>() +
            result["workers"][1]["samples"].get<std::uint64_t>() ==
        result["samples"]);
}

TEST_CASE("a new CPU that joins an old one gets code of its own") {
  if (contains(Workspace().run({"integrate", "1", "--cpu-level", "x86-64-v3"}).err, "cannot run")) {
    return skip("this CPU has only one level");
  }
  const Workspace here;
  const auto home = [&](const char* name) {
    return Words{"HOME=" + (here.path() / name).string()};
  };
  const auto files_of = [&](const char* name) {
    std::set<fs::path> hashes;
    for (const auto& file :
         fs::recursive_directory_iterator(here.path() / name / ".cache/dicemill")) {
      const std::string hash = file.path().filename();
      if (hash.size() == 64) hashes.insert(hash);
    }
    return hashes;
  };
  const TestBroker broker;
  const auto works = [&](std::size_t worker) {
    return eventually([&] {
      return Json::parse(broker.status())["workers"].at(worker)["devices"][0]["items_done"] > 0;
    });
  };
  const TestWorker older(broker, "a", {"--device", "cpu", "--cpu-level", "x86-64-v2"}, home("a"));
  const Background run(
      {"integrate", "uniform(s)", "--samples", "1e15", "--farm", broker.token("submit")});
  REQUIRE(works(0));
  const TestWorker newer(broker, "b", {"--device", "cpu"}, home("b"));
  REQUIRE(works(1));
  CHECK(files_of("a").size() == files_of("b").size());
  CHECK(files_of("a") != files_of("b"));
}

TEST_CASE("a user whose farm has an OpenCL device is told why the model cannot run on it") {
  const TestBroker broker;
  const TestWorker worker(broker, "gpu", {"--device", "opencl", "--threads", "1"});
  Background run({"integrate", "sizeof(struct { int bit : 1; })", "--dim", "1", "--farm",
                  broker.token("submit")});
  CHECK_NOTHROW(run.await("not supported in OpenCL; so this model runs on CPUs only"));
}

TEST_CASE("doctor compares every device, and says how to mend a missing compiler" *
          doctest::test_suite("long")) {
  const Finished healthy = Workspace().run({"doctor"});
  CHECK_MESSAGE(healthy.exit.succeeded(), healthy.out);
  CHECK(contains(healthy.out, "ok      cpu ("));
  CHECK(contains(healthy.out, "ok      opencl:"));
  CHECK(contains(healthy.out, "million samples/s"));

  const TemporaryDirectory home;
  Background bare({"doctor"}, Words{"PATH=/nowhere", "HOME=" + home.path().string()});
  CHECK(bare.finish().status == 1);
  CHECK(contains(bare.out(), "apt install clang lld"));
}

}  // namespace dicemill

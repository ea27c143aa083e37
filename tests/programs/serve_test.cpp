#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "programs/load.hpp"
#include "programs/process/server.hpp"
#include "programs/program_wire.hpp"
#include "programs/runners/points_runner.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

Reply reply_to(Runner& runner, Range range) {
  return decode_reply(decode_program_result(runner.run(range).result).reply);
}

struct Serving {
  std::unique_ptr<Runner> load(const std::vector<std::string>& command) const {
    Model served = model;
    served.programs = {{.command = command}};
    auto runner = load_program(points_manifest(served, 0), place);
    runner->set_batch(encode(round, {}));
    return runner;
  }
  std::vector<double> values_of(const std::vector<std::string>& command) const {
    return reply_to(*load(command), {0, 64}).values;
  }
  ItemError failure_of(const std::vector<std::string>& command) const {
    try {
      const auto runner = load(command);
      runner->run({0, 64});
      runner->run({0, 64});
    } catch (const ItemError& error) {
      return error;
    }
    return {0, "it did not fail"};
  }

  TemporaryDirectory folder;
  ProgramContext place{"cpu", 3, folder.path()};
  Model model{.bounds = {{0, 2}, {-1, 1}, {0, 1}}, .parameters = {{"scale", 0}}};
  Round round{.seed = 7, .parameters = {1.5}, .strands = {{5, 64}}, .wants_values = true};
};

#define CHECK_SAYS(error, part) CHECK(doctest::String((error).what()) == doctest::Contains(part))

TEST_CASE_FIXTURE(Serving, "a server's sums and seeds do not depend on how a round is cut") {
  const std::vector<double> seeds = values_of({FAKE_SERVER, "seeds"});
  CHECK(std::set(seeds.begin(), seeds.end()).size() == 64);
  CHECK(*std::min_element(seeds.begin(), seeds.end()) > 0);

  round.wants_values = false;
  round.strands = {{5, 100}, {4000, 300'000}};
  const auto runner = load({FAKE_SERVER, "seeds"});
  Reply parts;
  for (const Range range : {Range{77, 300'100}, Range{0, 1}, Range{1, 77}}) {
    merge_sums(parts.sums, reply_to(*runner, range).sums);
  }
  CHECK(parts.sums.size() == 2);
  CHECK(encode(parts) == encode(reply_to(*runner, {0, 300'100})));
}

TEST_CASE_FIXTURE(Serving, "C, Fortran and Python serve the same values") {
  const std::string include = DICEMILL_SOURCE_DIR "/include";
  const std::string peak = DICEMILL_SOURCE_DIR "/examples/serve/peak";
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", include,
            peak + ".c", "-o", "in-c", "-lm"},
           {"cc", "-c", "-x", "c", "-DDICEMILL_SERVE_FORTRAN", include + "/dicemill/serve.h", "-o",
            "serve_c.o"},
           {"gfortran", "-std=f2008", include + "/dicemill/serve.f90", peak + ".f90", "serve_c.o",
            "-o", "in-fortran"}}) {
    const Finished built = run_command({.arguments = command, .directory = folder.path()});
    REQUIRE_MESSAGE(built.exit.succeeded(), built.err);
  }
  const std::vector<double> in_c = values_of({"./in-c"});
  for (const auto& other : {values_of({"./in-fortran"}), values_of({"python3", peak + ".py"})}) {
    for (std::size_t i = 0; i < 64; ++i) CHECK(std::fabs(other.at(i) / in_c.at(i) - 1) < 1e-13);
  }
  CHECK(run_command({.arguments = {folder.path() / "in-c"}}).err.starts_with("this program is a"));
}

TEST_CASE_FIXTURE(Serving, "a server's failure is traced to its sample, and it is started anew") {
  const ItemError nan = failure_of({FAKE_SERVER, "nan"});
  CHECK_SAYS(nan, "at the point (1.9");
  CHECK_SAYS(nan, "gave NaN for the output 'value'; its standard error ended:\nits last words");
  REQUIRE(nan.item > 0);

  const auto runner = load({FAKE_SERVER, "crash"});
  CHECK_THROWS_AS(runner->run({0, 64}), ItemError);
  CHECK(reply_to(*runner, {0, nan.item}).values.size() == nan.item);
  const ItemError crash = failure_of({FAKE_SERVER, "crash"});
  CHECK(crash.item == nan.item);
  CHECK_SAYS(crash, "ended with signal 6");

  CHECK_SAYS(failure_of({FAKE_SERVER, "short"}), "answered with 0 bytes in place of 8");
  CHECK_SAYS(failure_of({FAKE_SERVER, "twice"}), "answer each one once");
  CHECK_SAYS(failure_of({FAKE_SERVER, "batch"}), "in a batch of 64 points");
}

TEST_CASE_FIXTURE(Serving, "a server's time limit is for one sample") {
  const std::vector<double> values = values_of({FAKE_SERVER, "none"});
  model.timeout_seconds = 0.3;
  CHECK(values_of({FAKE_SERVER, "slow"}) == values);
  CHECK_SAYS(failure_of({FAKE_SERVER, "hang"}), "reached its time limit of 0.3 s");
}

TEST_CASE_FIXTURE(Serving, "a program that does not speak the stream is told so") {
  const ItemError mute = failure_of({"sh", "-c", "echo {threads} {scale} {{ >&2"});
  CHECK_SAYS(mute, "exit status 0 before it spoke the stream");
  CHECK_SAYS(mute, "ended:\n3 1.5 {");
  CHECK_SAYS(failure_of({"sh", "-c", "echo something else >&4"}), "with the greeting");
  CHECK_SAYS(failure_of({FAKE_SERVER}), "serves tasks, but is wanted for points");
  CHECK_SAYS(failure_of({"./absent"}), "cannot start");
  CHECK_THROWS_AS(load({"sim", "{seed}"}), InputError);

  Server server(place, {{"sleep", "600"}, {}, tasks_greeting, 600, 0.01});
  CHECK_THROWS_WITH(server.answer(), doctest::Contains("limit of 0.01 s before it spoke"));
}

TEST_CASE_FIXTURE(Serving, "after a cancelled request, the next gets its own answer") {
  const Pipe cancel;
  place.cancel = cancel.read_end.get();
  Server server(place, {{FAKE_SERVER}, {}, tasks_greeting, 600});
  for (const char* unwanted : {"while it starts", "quick", "hang"}) {
    write_all(cancel.write_end.get(), "!");
    server.ask(unwanted);
    CHECK_THROWS_AS(server.answer(), RangeCancelled);
    char byte = 0;
    REQUIRE(read(place.cancel, &byte, 1) == 1);
    server.ask("wanted");
    CHECK(server.answer() == "wanted");
  }
}

#undef CHECK_SAYS

}  // namespace
}  // namespace dicemill

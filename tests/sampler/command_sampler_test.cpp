#include "sampler/custom/command_sampler.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/sampler/in_process.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {
namespace {

const char* const half_line = R"toml([model]
expression = "a * exp(-x[0])"
bounds = [[0, inf]]
[parameters]
a = 2
)toml";

CommandSampler shell(const LoadedJob& loaded, const std::string& script) {
  return {{"sh", "-c", script}, loaded.folder.path(), log_nothing};
}

std::string failure_of(LoadedJob& loaded, CommandSampler sampler) {
  try {
    loaded.run(sampler);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

bool mentions(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("a program is told of its job and its rounds, and ends with a result of its own") {
  LoadedJob loaded(half_line);
  loaded.job.goal.samples = 5000;
  CommandSampler sampler = shell(loaded, R"(
    test -z "$DICEMILL_FARM" || exit 9
    read -r line; echo "$line" > job
    echo '{"boxes": [{"low": [0], "high": ["inf"], "samples": 1e3}], "estimate": {"early": 1}}'
    read -r line; echo "$line" > boxes
    echo; echo '{"points": [{"x": [0]}]}'
    read -r line; echo "$line" > points
    printf '{"result": {"z": {"mean": 3, "error": 0.5}, "a": 4}}')");
  setenv("DICEMILL_FARM", "secret", 1);
  const Result result = loaded.run(sampler);
  unsetenv("DICEMILL_FARM");

  const auto heard = [&](const char* name) { return read_file(loaded.folder.path() / name); };
  CHECK(heard("job") ==
        R"({"format":1,"dimensions":1,"bounds":[[0.0,"inf"]],"inputs":[],"outputs":["value"],)"
        R"("parameters":{"a":2.0},"seed":1,"samples_left":5000,"most_per_round":65536})"
        "\n");
  const auto box = nlohmann::json::parse(heard("boxes"))["results"][0]["value"];
  CHECK(errors_off({box["mean"].get<double>(), box["error"].get<double>()}, 2) < 4);
  CHECK(heard("points") ==
        R"({"results":[{"value":{"mean":2.0,"error":null}}],"samples_left":3999})"
        "\n");
  CHECK(result.status == Status::completed);
  CHECK(result.names == std::vector<std::string>{"z", "a"});
  CHECK(result.outputs.at(0).error == 0.5);
  CHECK(!result.outputs.at(1).error);
}

TEST_CASE("a program's mistakes are named, with its line") {
  LoadedJob loaded(half_line);
  const std::pair<std::string, std::string> mistakes[] = {
      {"hello", "it is not JSON"},
      {R"({"boxes": [{"low": [0], "high": [Infinity]}]})", R"(is written "inf")"},
      {"[1]", "must be an object"},
      {"{}", "holds one of"},
      {R"({"boxs": []})", "did you mean 'boxes'?"},
      {R"({"boxes": []})", "at least one box"},
      {R"({"boxes": [{"low": [2], "high": [1]}]})", "box 0: low[0] is 2"},
      {R"({"points": [{"x": [1], "samples": -3}]})", "point 0: 'samples' must be a whole number"},
      {R"({"points": [{"x": [null]}]})", "only numbers"},
      {R"({"result": 3})", "must name its values"},
      {R"({"result": {"a": {"mean": 1, "error": -1}}})", "not negative"}};
  for (const auto& mistake : mistakes) {
    const std::string message = failure_of(loaded, shell(loaded, "echo '" + mistake.first + "'"));
    INFO(message);
    CHECK(mentions(message, "line 1: "));
    CHECK(mentions(message, mistake.second));
    CHECK(message.ends_with(mistake.first));
  }
  CHECK(mentions(failure_of(loaded, shell(loaded, "exit 3")), "exit status 3 after 0 lines"));
  CHECK(mentions(failure_of(loaded, {{"no-such-sampler"}, loaded.folder.path(), log_nothing}),
                 "cannot start no-such-sampler"));
}

TEST_CASE("a silent program is mentioned, can be interrupted, and leaves nothing behind") {
  LoadedJob loaded(half_line);
  std::string note;
  const fs::path helper = loaded.folder.path() / "helper";
  CommandSampler sampler(
      {"sh", "-c", "tail -f /dev/null & echo $! > id; mv id helper; wait"}, loaded.folder.path(),
      [&](const std::string& text) { note = text; }, Duration::zero());
  RunHooks hooks;
  hooks.on_progress = [&](const Progress&) { return note.empty() || !fs::exists(helper); };
  CHECK(loaded.run(sampler, hooks).status == Status::interrupted);
  CHECK(mentions(note, "flush"));
  CHECK(eventually([&] { return !is_running(std::stoi(read_file(helper))); }));
}

}  // namespace dicemill

#include <utility>

#include "tests/sampler/job_folder.hpp"

namespace dicemill {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// Each case is what follows the two model lines, and how the message starts after "job.toml:".
void check_refusals(const Cases& cases) {
  const JobFolder folder;
  for (const auto& each : cases) {
    check_message(folder.refusal(model_lines + each.first), "job.toml:" + each.second);
  }
}

// `pattern` for each of 0 to count - 1.
std::string repeated(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

}  // namespace

TEST_CASE("a slip in TOML is named for what it is") {
  check_refusals({
      {"timeout = 10m", "3: invalid TOML in 'timeout = 10m'"},
      {"timeout = \"10m\n", "3: a string has no closing quote"},
      {"outputs = [“a”]", "3: TOML has no curly quotes"},
      {"[tables]\nt = \"C:\\Users\\t.csv\"", "4: a backslash starts an escape"},
      {"[tables]\nt = \"data\\table.csv\"", "4: tables.t has a backslash"},
      {"[parameters]\na = 0,5", "4: 'a = 0,5' has a comma in a number"},
      {"source = \"b.c\"", "3: 'source = \"b.c\"' defines something a second time"},
  });
  const JobFolder folder;
  check_message(folder.refusal(std::string("\xff\xfe[\0", 4)),
                "job.toml:1: the file is saved as UTF-16");
  check_message(folder.refusal("[model]\n# caf\xe9 au lait\n"),
                "job.toml:2: the text is not UTF-8");
  check_message(folder.refusal(""), "job.toml:1: the job has no model");
}

TEST_CASE("an unknown key gets the nearest known one") {
  check_refusals({
      {"dimension = 2", "3: model.dimension is an unknown key; did you mean 'dimensions'?"},
      {"[paramters]", "3: paramters is an unknown key; did you mean 'parameters'?"},
      {"seed = 2", "3: model.seed is in the wrong table; move it under [sampler]"},
      {"[parameters]\ncommand = ['a']",
       "4: parameters.command is in the wrong table; move it under [[model.program]], or move it "
       "under [sampler]"},
      {"name = 'a'", "3: model.name is in the wrong table; move it to the top"},
      {"rel_eror = 1", "3: model.rel_eror is an unknown key; did you mean 'rel_error', under [s"},
      {"[parameters]\nrel_error = 0.1", "4: parameters.rel_error is in the wrong table"},
      {"[histograms]\nsamples = 10", "4: histograms.samples is in the wrong table"},
      {"[inputs]\na.nromal = {}", "4: inputs.a.nromal is an unknown key; did you mean 'normal'?"},
      {"[sampler]\nmethod = 'vega'", "4: sampler.method cannot be 'vega'; did you mean 'vegas'?"},
  });
}

TEST_CASE("a model that cannot be sampled is refused") {
  check_refusals({
      {"expression = '1'", "2: model.source cannot stand beside an expression"},
      {"dimensions = -1", "3: model.dimensions: '-1' is not a count"},
      {"bounds = [[0, 1],\n [2, 1]]", "4: model.bounds[1] is reversed: 2 is above 1"},
      {"bounds = [[inf, inf]]", "3: model.bounds[0] is empty"},
      {"bounds = [[0, nan]]", "3: model.bounds[0][1]: 'nan' is not a finite number"},
      {"bounds = [[1, 1.0000000000000002]]", "3: model.bounds[0] is too narrow"},
      {"bounds = [[-1e308, 1e308]]", "3: model.bounds[0] is too wide"},
      {"bounds = [[0, 1, 2]]", "3: model.bounds[0] must be a pair, not a list of 3"},
      {"bounds = [[0, 1]]\ndimensions = 2", "4: model.dimensions is 2, but model.bounds gives 1"},
      {"outputs = []", "3: model.outputs is empty"},
      {"outputs = ['a', 'a']", "3: model.outputs[1] repeats 'a'"},
      {"outputs = ['2nd']", "3: model.outputs[0]: '2nd' is not a C identifier"},
      {"timeout = 0", "3: model.timeout must be positive"},
      {"[parameters]\nlong = 1", "4: parameters.long: 'long' is a C keyword"},
      {"[parameters]\na = inf", "4: parameters.a: 'inf' is not a finite number"},
      {"[parameters]\na = true", "4: parameters.a must be a number, not true"},
      {"[inputs]\na.normal = { mean = 1, sd = 0 }", "4: inputs.a.normal.sd must be positive"},
      {"[inputs]\na.normal = { mean = 1 }", "4: inputs.a.normal lacks 'sd'"},
      {"[inputs]\na.uniform = [0, inf]", "4: inputs.a.uniform[1]: 'inf' is not a finite"},
      {"[inputs]\na.exponential = { mean = 1, rate = 1 }", "4: inputs.a.exponential has both"},
      {"[inputs]\na = {}", "4: inputs.a needs one distribution, not 0"},
      {"[tables]\nt = 'no.csv'", "4: tables.t names no.csv: No such file or directory"},
      {"[tables]\nt = '.'", "4: tables.t names ., which is not a regular file"},
      {"[sampler]\nrel_error = -1", "4: sampler.rel_error must be positive"},
      {"[sampler]\nsamples = 0", "4: sampler.samples must be positive"},
  });
  check_message(JobFolder().refusal("[model]\nexpression = '1'\noutputs = ['a', 'b']"),
                "job.toml:3: model.outputs has 2 names, but an expression has one output");
}

TEST_CASE("a histogram without proper bins is refused") {
  const std::string h = "[histograms]\nh = ";
  check_refusals({
      {h + "{ edges = [0, 1, 1] }", "4: histograms.h.edges[2] is 1, after 1"},
      {h + "{ edges = [0] }", "4: histograms.h.edges needs at least two edges"},
      {h + "{ edges = [0, 1], bins = 1 }", "4: histograms.h has edges beside a range or bins"},
      {h + "{ range = [0, 1] }", "4: histograms.h lacks 'bins'"},
      {h + "{ range = [0, 1], bins = 0 }", "4: histograms.h.bins must be positive"},
      {h + "{ range = [0, 1], bins = [2, 2] }", "4: histograms.h.bins is a list of 2, but"},
      {h + "{ range = [0, 1], bins = 2, scale = 'log' }", "4: histograms.h.range starts at 0"},
      {h + "{ range = [1, 1.00000000000001], bins = 99 }", "4: histograms.h.range is too narrow"},
  });
}

TEST_CASE("a job may reach each limit, but not pass it") {
  const std::string cube = "[histograms]\nh = { range = [[0, 1], [0, 1], [0, 1]], bins = 128 }\n";
  const Job job = JobFolder().read(model_lines + "dimensions = 4096\noutputs = [" +
                                   repeated("'o{}',", 4096) + "]\n" + cube + "[parameters]\n" +
                                   repeated("p{} = 1\n", 4096) + "[sampler]\nsamples = 1e15");
  CHECK(job.model.axes() == 4096);
  CHECK(job.model.outputs.size() == 4096);
  CHECK(job.model.parameters.size() == 4096);
  CHECK(job.model.histograms.at(0).bins() == 2'097'152);
  CHECK(job.goal.samples == 1'000'000'000'000'000U);

  check_refusals({
      {"dimensions = 1e12", "3: model.dimensions asks for 1000000000000 dimensions"},
      {"dimensions = 4096\n[inputs]\na.uniform = [0, 1]", "5: inputs.a takes dimensions plus"},
      {"outputs = [" + repeated("'o{}',", 4097) + "]", "3: model.outputs has 4097 names"},
      {"[parameters]\n" + repeated("p{} = 1\n", 4097), "3: parameters has 4097 entries"},
      {"[tables]\n" + repeated("t{} = 't.csv'\n", 257), "3: tables has 257 entries"},
      {"[histograms]\n" + repeated("h{}.edges = [0, 1]\n", 65), "3: histograms has 65 entries"},
      {cube + "g.edges = [0, 1]", "5: histograms.g takes the histograms past the limit"},
      {"[histograms]\nh = { range = [0, 1], bins = 1e18 }", "4: histograms.h takes the histo"},
      {"[histograms]\nh.edges = [[0, 1], [0, 1], [0, 1], [0, 1]]", "4: histograms.h.edges has 4"},
      {"[sampler]\nsamples = 2e15", "4: sampler.samples is past the limit"},
  });
}

TEST_CASE("a mistake on the command line names its flag") {
  const JobFolder folder;
  const auto refusal = [&](const JobOverrides& overrides) {
    return folder.refusal(model_lines + "[parameters]\nalbedo = 1", overrides);
  };
  CHECK(refusal({.set = {"parameters.albeod=2"}}) ==
        "--set parameters.albeod: the job file has no 'albeod' under [parameters]; did you mean "
        "'albedo'?");
  CHECK(refusal({.set = {"albedo=2"}}) ==
        "--set 'albedo=2' is not TABLE.KEY=VALUE; write it like parameters.albedo=0.5");
  check_message(refusal({.set = {"parameters.albedo=0,5"}}), "--set parameters.albedo: '0,5' is");
  check_message(refusal({.set = {"sampler.sed=1"}}), "--set sampler.sed is an unknown key");
  check_message(refusal({.set = {"model.bounds=[[0,"}}), "--set model.bounds: invalid TOML");
  check_message(refusal({.abs_error = "0"}), "--abs-error must be positive");
  check_message(refusal({.time_limit = "soon"}), "--time-limit: 'soon' is not a duration");
  check_message(refusal({.name = "a/b"}), "--name must fit in a file's name");

  const auto bounds_refusal = [&](const char* dimensions, const char* bounds) {
    return folder.refusal_of([&] { return expression_job("1", dimensions, bounds, {}); });
  };
  check_message(bounds_refusal("1", "1:0"), "--bounds is reversed");
  check_message(bounds_refusal("1", "0,1"), "--bounds has '0' where LOW:HIGH belongs");
  check_message(bounds_refusal("1", "0:pi"), "--bounds: 'pi' is not a finite number");
  check_message(bounds_refusal("3", "0:1,0:1"), "--dim is 3, but --bounds gives 2");
}

}  // namespace dicemill

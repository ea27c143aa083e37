#include "sampler/job/sections/programs.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/limits.hpp"
#include "common/client/shipping.hpp"
#include "common/input/plain_text.hpp"
#include "programs/call_command.hpp"
#include "programs/solver_arguments.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/function.hpp"

namespace dicemill {
namespace {

std::vector<std::string> names_under(const Setting& table, std::string_view key,
                                     std::string_view example) {
  const Setting* list = table.find(key);
  if (list == nullptr) return {};
  if (list->kind == Setting::Kind::string) return {list->string()};
  list->expect(Setting::Kind::list, example);
  std::vector<std::string> names;
  names.reserve(list->items.size());
  for (const Setting& item : list->items) names.push_back(item.string());
  return names;
}

bool has_need(const ProgramVariant& program, std::string_view need) {
  return std::find(program.needs.begin(), program.needs.end(), need) != program.needs.end();
}

ProgramVariant read_variant(const Setting& table, const fs::path& folder) {
  table.expect(Setting::Kind::table, "[[model.program]], with its keys on the next lines");
  for (const Setting& entry : table.items) {
    if (entry.key == "timeout" || entry.key == "retries" || entry.key == "samples_per_call") {
      entry.fail("holds for all programs; move it under [model], above the first of them");
    }
  }
  check_keys(table, program_keys());
  ProgramVariant program{
      .command = table.at("command", R"(command = ["./sim", "{seed}"])").command(),
      .files = names_under(table, "files", R"(["sim", "geometry/"])"),
      .needs = names_under(table, "needs", R"(["opencl"])")};
  if (const Setting* serve = table.find("serve")) program.serve = serve->boolean();

  if (const Setting* needs = table.find("needs")) {
    if (has_need(program, "cpu") && has_need(program, "opencl")) {
      needs->fail("names two kinds of device; write a [[model.program]] for each");
    }
    const auto is_too_long = [](const std::string& tag) { return tag.size() > limits::tag_bytes; };
    if (program.needs.size() > limits::needs ||
        std::any_of(program.needs.begin(), program.needs.end(), is_too_long)) {
      needs->fail("is past the limit of {} tags of {} bytes; use fewer or shorter ones",
                  limits::needs, limits::tag_bytes);
    }
  }
  if (!has_need(program, "cpu") && !has_need(program, "opencl")) program.needs.emplace_back("cpu");
  std::sort(program.needs.begin(), program.needs.end());
  program.needs.erase(std::unique(program.needs.begin(), program.needs.end()), program.needs.end());

  try {
    files_to_ship(folder, program.files);
  } catch (const InputError& error) {
    throw InputError("{}: {}", table.at("files", "").label(), error.what());
  }
  return program;
}

/// Those in the command, once each is known to have a value.
std::set<std::string> checked_placeholders(const Setting& command, const ProgramVariant& program,
                                           const Model& model) {
  std::set<std::string> used;
  try {
    used = placeholders_in(program.command);
  } catch (const Error&) {
    command.fail("has a {{ that is never closed; write {{{{ for a brace");
  }
  std::vector<std::string> known = {"samples", "seed", "lo", "hi", "threads", "platform", "device"};
  for (const char* name : {"samples", "seed", "lo", "hi"}) {
    if (program.serve && used.contains(name)) {
      command.fail("has {{{}}}, but a program that serves is handed its points and seeds; drop it",
                   name);
    }
  }
  const auto add_name = [&](const std::string& name, const char* kind) {
    if (used.contains(name) && std::find(known.begin(), known.end(), name) != known.end()) {
      command.fail("has {{{}}}, which Dicemill fills in; give the {} another name", name, kind);
    }
    known.push_back(name);
  };
  for (const Parameter& parameter : model.parameters) add_name(parameter.name, "parameter");
  if (!program.serve) {
    for (const Input& input : model.inputs) add_name(input.name, "input");
    for (const auto& [name, place] : point_placeholders(model)) known.push_back(name);
  }
  for (const std::string& name : used) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    command.fail("has the unknown placeholder {} (write {{{{ for a brace); {}",
                 in_quotes("{" + name + "}"), suggestion(name, known));
  }
  if (!has_need(program, "opencl") && (used.contains("platform") || used.contains("device"))) {
    command.fail(R"(names an OpenCL device, but would run on the CPU; add needs = ["opencl"])");
  }
  return used;
}

/// Whether the command takes a point, which makes the program a solver.
bool names_a_point(const std::set<std::string>& used, const Model& model) {
  SolverArguments all = point_placeholders(model);
  for (const Parameter& parameter : model.parameters) all.erase(parameter.name);
  return std::ranges::any_of(used, [&](const std::string& name) { return all.contains(name); });
}

void check_solver(const Setting& command, const std::set<std::string>& used, const Setting& model) {
  for (const char* name : {"samples", "lo", "hi"}) {
    if (used.contains(name))
      command.fail("names a point, so each call is one sample; drop {{{}}}", name);
  }
  if (const Setting* given = model.find("samples_per_call"))
    given->fail("has no meaning for a program that is called for each point; drop it");
  if (model.at("program", "").items.size() > 1)
    command.fail("names a point, and such a program can have no variants; keep one program");
}

void check_swept(const Setting& command, const std::set<std::string>& used, const Job& job) {
  for (const SweptParameter& swept : job.sweep) {
    if (used.contains(swept.name)) continue;
    command.fail("lacks {{{}}}, so the sweep would change nothing; pass it", swept.name);
  }
}

void check_call(const Setting& command, const std::set<std::string>& used, const Job& job,
                const Setting& model) {
  if (!used.contains("seed")) {
    command.fail("lacks {{seed}}, so every call would give the same result; pass it the seed");
  }
  if (!job.model.bounds.empty() && !(used.contains("lo") && used.contains("hi"))) {
    command.fail(
        "lacks {{lo}} or {{hi}}, which tell it the box to sample; pass both, or drop `dimensions` "
        "and `bounds` if it samples a domain of its own");
  }
  if (job.model.bounds.empty() && (used.contains("lo") || used.contains("hi"))) {
    command.fail(
        "has {{lo}} or {{hi}}, but the model has no box; give it `dimensions` or `bounds`");
  }
  if (used.contains("samples") && model.find("samples_per_call") == nullptr) {
    command.fail("has {{samples}}; say how many under [model], like samples_per_call = 100000");
  }
}

void refuse_section(const Setting& settings, std::string_view key, std::string_view advice) {
  const Setting* section = settings.find(key);
  if (section == nullptr || section->items.empty()) return;
  section->fail("cannot be used with this [[model.program]]; {}", advice);
}

void read_calls(Job& job, const Setting& settings, const Setting& table) {
  Model& model = job.model;
  for (const Bounds& bounds : model.bounds) {
    if (std::isfinite(bounds.high - bounds.low)) continue;
    table.at("bounds", "")
        .fail("must be finite for a program that samples a box; narrow them, or use serve = true");
  }
  model.samples_per_call = 1;
  if (const Setting* given = table.find("samples_per_call")) {
    model.samples_per_call = given->count();
    if (model.samples_per_call == 0 || model.samples_per_call > limits::samples_per_call) {
      given->fail("must be from 1 to {:.0e}; write a count such as 100000",
                  static_cast<double>(limits::samples_per_call));
    }
  }
  if (job.goal.samples && *job.goal.samples < model.samples_per_call) {
    settings.at("sampler", "")
        .at("samples", "")
        .fail("counts samples, and is less than the {} of one call; raise it",
              model.samples_per_call);
  }
  if (job.method == "sobol" || job.method == "lattice" || job.method == "vegas" ||
      job.method == "mixture") {
    settings.at("sampler", "")
        .at("method", "")
        .fail(
            "cannot be '{}', which chooses each point, while a program chooses its own in a box; "
            "use "
            "'plain' or 'regions', or serve = true",
            job.method);
  }
}

}  // namespace

void read_programs(Job& job, const Setting& settings) {
  const Setting& table = settings.at("model", "");
  const Setting* list = table.find("program");
  if (const Setting* retries = table.find("retries")) {
    if (list == nullptr && !names_function(settings))
      retries->fail("needs a [[model.program]]; drop it");
    job.model.retries = retries->count();
  }
  if (list == nullptr) {
    if (const Setting* given = table.find("samples_per_call"))
      given->fail("needs a [[model.program]]; drop it");
    return;
  }
  list->expect(Setting::Kind::list, "[[model.program]], in double brackets");
  if (list->items.empty() || list->items.size() > limits::programs) {
    list->fail("must have from 1 to {} tables", limits::programs);
  }
  Model& model = job.model;
  bool is_solver = false;
  for (const Setting& item : list->items) {
    const ProgramVariant program = read_variant(item, job.folder);
    for (const ProgramVariant& earlier : model.programs) {
      if (earlier.serve != program.serve) {
        item.fail("differs from the first in `serve`; either all programs serve, or none");
      }
      if (earlier.needs == program.needs) {
        item.fail("needs the same as an earlier program, and would never run; change its `needs`");
      }
    }
    const Setting& command = item.at("command", "");
    const std::set<std::string> used = checked_placeholders(command, program, model);
    is_solver = !program.serve && names_a_point(used, model);
    if (is_solver) {
      check_solver(command, used, table);
    } else if (!program.serve) {
      refuse_section(settings, "inputs",
                     "name them in its command, like {load}, or use serve = true");
      check_call(command, used, job, table);
    }
    if (!program.serve) check_swept(command, used, job);
    model.programs.push_back(program);
  }

  const auto is_for_an_input = [&](const Table& each) {
    return std::ranges::count(model.inputs, each.name, &Input::table) > 0;
  };
  if (!std::ranges::all_of(model.tables, is_for_an_input))
    refuse_section(settings, "tables", "list the files under its `files`");
  if (!model.programs.front().serve)
    refuse_section(settings, "histograms", "make each bin an output");
  if (is_solver) return;
  if (!model.programs.front().serve) return read_calls(job, settings, table);
  if (const Setting* given = table.find("samples_per_call")) {
    given->fail("has no meaning for a program that serves; drop it");
  }
}

}  // namespace dicemill

// Reading jobs from keywords, and giving a function's job its model.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/python/bindings.hpp"
#include "common/base/text.hpp"
#include "dicemill/samples.hpp"
#include "kernels/compiler/model_cache.hpp"
#include "sampler/job/goal.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/python_process.hpp"

namespace dicemill {
namespace {

using Cells = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

std::string text_of_object(nb::handle value) { return nb::cast<std::string>(nb::str(value)); }

/// keywords.py has left only plain dicts, lists, strings and numbers, and `...` for the function.
Setting setting_from(nb::handle value, const std::string& name) {
  using enum Setting::Kind;
  Setting setting{.name = name};
  if (nb::isinstance<nb::dict>(value)) {
    for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
      const std::string text = text_of_object(key);
      setting.items.push_back(
          setting_from(item, (name.empty() ? "" : name + ".") + printable(text)));
      setting.items.back().key = text;
    }
  } else if (nb::isinstance<nb::list>(value)) {
    setting.kind = list;
    for (const nb::handle item : value)
      setting.items.push_back(
          setting_from(item, fmt::format("{}[{}]", name, setting.items.size())));
  } else if (nb::isinstance<nb::bool_>(value)) {
    setting.kind = other;
    setting.text = fmt::to_string(nb::cast<bool>(value));
  } else if (nb::isinstance<nb::ellipsis>(value)) {
    setting.kind = other;
    setting.text = callers_function;
  } else {
    setting.kind = nb::isinstance<nb::str>(value) ? string : number;
    setting.text = text_of_object(value);
  }
  return setting;
}

std::vector<Table> tables_from(const nb::dict& arrays) {
  std::vector<Table> tables;
  for (const auto [name, array] : arrays) {
    const auto cells = nb::cast<Cells>(array);
    const std::size_t depth = cells.ndim() == 3 ? cells.shape(2) : 0;
    tables.push_back({.name = text_of_object(name),
                      .columns = cells.size() / cells.shape(0),
                      .cells = {cells.data(), cells.data() + cells.size()},
                      .depth = depth});
  }
  return tables;
}

nb::object array_of(const Table& table) {
  std::vector<std::size_t> shape = {table.rows()};
  if (table.depth > 0) {
    shape.insert(shape.end(), {table.columns / table.depth, table.depth});
  } else if (table.columns > 1) {
    shape.push_back(table.columns);
  }
  return nb::ndarray<nb::numpy, const double>(table.cells.data(), shape.size(), shape.data())
      .cast(nb::rv_policy::copy);
}

nb::tuple shape_of_input(const Input& input) {
  nb::list shape;
  if (input.count > 0) shape.append(input.count);
  if (input.is_path()) shape.append(input.steps());
  return nb::tuple(shape);
}

template <typename Item, typename Value>
nb::dict by_name(const std::vector<Item>& items, const Value& value_of) {
  nb::dict named;
  for (const Item& item : items) named[item.name.c_str()] = std::invoke(value_of, item);
  return named;
}

/// Python gets a job of its own, since a traceback may keep it.
ModelMaker model_maker(const nb::callable& make) {
  return [&make](Job& job, const JobFunction& function) {
    const nb::object own = nb::cast(std::move(job));
    make(own, JobFunction(function));
    job = std::move(nb::cast<Job&>(own));
  };
}

/// A run file stores the source, so the file in the cache need only last until the run starts.
void use_source(Job& job, std::string_view source, Words outputs, const nb::dict& tables,
                const nb::dict& parameters) {
  Model& model = job.model;
  model.source = cached_bytes(source);
  model.retries = Model().retries;
  model.outputs = std::move(outputs);
  std::ranges::move(tables_from(tables), std::back_inserter(model.tables));
  for (const auto [name, value] : parameters)
    model.parameters.push_back({text_of_object(name), nb::cast<double>(value)});
}

/// The function's tables travel with it.
void use_server(Job& job, Words command, Words files, Words needs, fs::path folder, Words outputs,
                std::uint64_t default_samples) {
  Model& model = job.model;
  model.programs = {{std::move(command), std::move(files), std::move(needs), true}};
  model.outputs = std::move(outputs);
  std::erase_if(model.tables, [&](const Table& table) {
    return std::ranges::count(model.inputs, table.name, &Input::table) == 0;
  });
  job.folder = std::move(folder);
  if (Goal goal = with_defaults(job.goal, false); goal.has_default_target) {
    goal.samples = default_samples;
    job.goal = goal;
  }
}

void bind_job_class(nb::module_& module) {
  const auto axes_of = [](const Histogram& histogram) { return histogram.edges.size(); };
  nb::class_<Job>(module, "Job")
      .def_prop_ro("name", [](const Job& job) { return python_text(job.name); })
      .def_prop_ro("dimensions", [](const Job& job) { return job.model.bounds.size(); })
      .def_prop_ro("outputs", [](const Job& job) { return job.model.outputs; })
      .def_prop_ro("log_outputs", [](const Job& job) { return job.model.log_outputs; })
      .def_prop_ro("is_compiled", [](const Job& job) { return job.model.programs.empty(); })
      .def_prop_ro("inputs",
                   [](const Job& job) { return by_name(job.model.inputs, shape_of_input); })
      .def_prop_ro("tables", [](const Job& job) { return by_name(job.model.tables, array_of); })
      .def_prop_ro("parameters",
                   [](const Job& job) { return by_name(job.model.parameters, &Parameter::value); })
      .def_prop_ro("sweep",
                   [](const Job& job) { return by_name(job.sweep, &SweptParameter::values); })
      .def_prop_ro("histograms",
                   [=](const Job& job) { return by_name(job.model.histograms, axes_of); })
      .def_prop_ro("timeout", [](const Job& job) { return job.model.timeout_seconds; })
      .def_prop_ro("has_command", [](const Job& job) { return !job.command.empty(); })
      .def_prop_ro("has_budget",
                   [](const Job& job) { return job.goal.samples || job.goal.time_limit_seconds; })
      .def("example_points",
           [](const Job& job, std::size_t count) { return example_points(job.model, count); })
      .def("use_source", use_source)
      .def("use_server", use_server);
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_job_class(module);
  nb::class_<JobFunction>(module, "JobFunction")
      .def_prop_ro("file", [](const JobFunction& function) { return fs::path(function.file); })
      .def_ro("name", &JobFunction::name)
      .def_ro("place", &JobFunction::place)
      .def_ro("integers", &JobFunction::integers)
      .def_ro("has_scalar_x", &JobFunction::has_scalar_x)
      .def_ro("names_outputs", &JobFunction::names_outputs);
  nb::class_<Goal>(module, "Goal").def("__init__", [](Goal* goal, const nb::dict& keywords) {
    new (goal) Goal(read_goal_keywords(setting_from(keywords, "")));
  });

  module.def("job_keywords", job_keywords);
  module.def("suggestion", suggestion);
  module.def("read_job", [](const fs::path& file, const nb::dict& keywords, const nb::dict& tables,
                            const nb::callable& make_model) {
    return read_keywords(file, setting_from(keywords, ""), tables_from(tables),
                         model_maker(make_model));
  });
  module.def("answer_with_model",
             [](const nb::callable& make_model) { answer_with_model(model_maker(make_model)); });
}

}  // namespace dicemill

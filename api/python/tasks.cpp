// A TaskFarm, for dicemill.Executor. Each call runs without the GIL, and handles many tasks.

#include "dicemill/tasks.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/python/bindings.hpp"
#include "common/base/os/files.hpp"
#include "dicemill/farm.hpp"

namespace dicemill {
namespace {

/// The caller also has tasks to send.
constexpr std::size_t most_results_at_once = 1U << 14U;

void open_tasks(TaskFarm* place, Farm& farm, std::vector<std::string> command,
                std::vector<std::string> files, std::vector<std::string> needs, fs::path folder,
                std::string name, std::uint64_t retries, double timeout_seconds) {
  const nb::gil_scoped_release others_run;
  new (place) TaskFarm(farm.tasks(
      {std::move(command), std::move(files), std::move(needs), std::move(folder)},
      {.name = std::move(name), .retries = retries, .timeout_seconds = timeout_seconds}));
}

std::uint64_t submit_tasks(TaskFarm& farm, const nb::list& tasks) {
  std::vector<std::string> copies;
  copies.reserve(tasks.size());
  for (const nb::handle task : tasks) {
    const auto bytes = nb::cast<nb::bytes>(task);
    copies.emplace_back(bytes.c_str(), bytes.size());
  }
  const nb::gil_scoped_release others_run;
  return farm.submit(std::move(copies));
}

/// Waits for one result, and takes all that have come with it.
nb::list take_results(TaskFarm& farm, int milliseconds, int wake) {
  std::vector<TaskResult> results;
  {
    const nb::gil_scoped_release others_run;
    auto result = farm.next(std::chrono::milliseconds(milliseconds), wake);
    for (; result; result = farm.next({})) {
      results.push_back(std::move(*result));
      if (results.size() == most_results_at_once) break;
    }
  }
  nb::list taken;
  for (TaskResult& result : results) {
    const std::string bytes = std::move(result.bytes);
    taken.append(nb::make_tuple(result.batch, result.index, nb::bytes(bytes.data(), bytes.size()),
                                python_text(result.failure)));
  }
  return taken;
}

}  // namespace

void bind_tasks(nb::module_& module) {
  nb::class_<TaskFarm>(module, "Tasks")
      .def("__init__", open_tasks)
      .def("submit", submit_tasks)
      .def("take", take_results)
      .def("slots", &TaskFarm::slots, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace dicemill

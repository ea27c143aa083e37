// A Farm's calls. They run without the GIL, and take it now and then for progress and signals.

#include "dicemill/farm.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/python/bindings.hpp"
#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/client/farm_access.hpp"

namespace dicemill {
namespace {

/// Taking the GIL can mean a wait of 5 ms, if another thread is busy.
constexpr std::chrono::milliseconds between_visits{50};

/// Lets Python handle its signals during one call, and keeps what that raises.
class PythonVisits {
 public:
  /// False for each Ctrl-C, and from any other exception on.
  template <typename Visit>
  bool goes_on(const Visit& visit) {
    if (raised_ && !is_ctrl_c_) return false;
    if (Clock::now() < next_) return true;
    next_ = Clock::now() + between_visits;
    const nb::gil_scoped_acquire gil;
    if (!gil) return false;  // the interpreter is ending
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      visit();
      return true;
    } catch (const nb::python_error& error) {
      is_ctrl_c_ = error.matches(PyExc_KeyboardInterrupt);
      raised_ = std::current_exception();
      return false;
    }
  }

  [[nodiscard]] bool is_ctrl_c() const { return is_ctrl_c_; }
  void rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  TimePoint next_ = Clock::now() + between_visits;
  std::exception_ptr raised_;
  bool is_ctrl_c_ = false;
};

/// Of the whole job, if that can be told.
std::optional<double> share_done(const Progress& progress) {
  if (!progress.seconds_left) return std::nullopt;
  const auto done = static_cast<double>(progress.samples);
  const double left = *progress.seconds_left * progress.rate;
  const double of_point = done / std::max(done + left, 1.0);
  return (static_cast<double>(progress.point) + of_point) / static_cast<double>(progress.points);
}

template <typename Run>
JobResult run_and_show(const nb::callable& show, RunControl control, const Run& run) {
  PythonVisits visits;
  control.on_progress = [&](const Progress& progress) {
    return visits.goes_on(
        [&] { show(python_text(describe(progress)), share_done(progress), progress.seconds); });
  };
  JobResult all;
  {
    const nb::gil_scoped_release others_run;
    all = run(control);
  }
  // The result says that it was interrupted, unless the run ended before it could be.
  if (!visits.is_ctrl_c() || all.status() != Status::interrupted) visits.rethrow();
  return all;
}

/// For a call that Ctrl-C simply ends.
template <typename Call>
auto interruptible(PythonVisits& visits, const Call& call) {
  try {
    const nb::gil_scoped_release others_run;
    return call();
  } catch (const std::exception&) {
    visits.rethrow();
    throw;
  }
}

/// The names of the columns, and the rows as doubles.
template <typename Run>
nb::tuple samples_of(Farm& farm, const Run& run, std::uint64_t count, std::string unweighted,
                     std::size_t point) {
  PythonVisits visits;
  const SampleRequest request{count, std::move(unweighted), point,
                              [&] { return visits.goes_on([] {}); }};
  Samples all;
  interruptible(visits, [&] {
    farm.samples(run, request, [&](const Samples& part) {
      all.columns = part.columns;
      all.cells.insert(all.cells.end(), part.cells.begin(), part.cells.end());
    });
  });
  visits.rethrow();
  return nb::make_tuple(all.columns,
                        nb::bytearray(all.cells.data(), all.cells.size() * sizeof(double)));
}

std::string submit(Farm& farm, const Job& job, std::vector<std::string> files, fs::path reuse) {
  PythonVisits visits;
  const SubmitOptions options{std::move(files), std::move(reuse),
                              [&] { return visits.goes_on([] {}); }};
  return interruptible(visits, [&] { return farm.submit(job, options); });
}

JobResult fetch(Farm& farm, const std::string& id, bool wait, fs::path run_file,
                const nb::callable& show) {
  PythonVisits visits;
  const TimePoint start = Clock::now();
  std::string text;
  const auto visit = [&] { show(python_text(text), nb::none(), in_seconds(Clock::now() - start)); };
  const FetchOptions options{wait, std::move(run_file),
                             [&](const SubmittedJob& job) { text = describe(job); },
                             [&] { return visits.goes_on(visit); }};
  return interruptible(visits, [&] { return farm.fetch(id, options); });
}

/// Each is a dict of a SubmittedJob's fields.
nb::list jobs(Farm& farm, bool only_mine) {
  PythonVisits visits;
  nb::list all;
  for (const SubmittedJob& job : interruptible(visits, [&] { return farm.jobs(only_mine); })) {
    nb::dict fields, estimates;
    for (const auto& [key, text] : {std::pair{"id", job.id},
                                    {"name", job.name},
                                    {"person", job.person},
                                    {"state", job.state},
                                    {"reason", job.reason},
                                    {"status", job.status},
                                    {"summary", job.summary}})
      fields[key] = python_text(text);
    for (const auto& [name, value, error] : job.estimates)
      estimates[python_text(name)] = nb::make_tuple(value, error);
    fields["estimates"] = estimates;
    fields["submitted"] = job.submitted;
    fields["fetched"] = job.is_fetched;
    fields["seconds_left"] = job.seconds_left;
    all.append(fields);
  }
  return all;
}

void tell_python(const std::string& text) {
  const nb::gil_scoped_acquire gil;
  if (!gil) return;
  try {
    nb::module_::import_("dicemill.progress").attr("say")(python_text(text));
  } catch (nb::python_error& error) {
    // A note is no reason to end a run, but Ctrl-C is: the next visit will find it.
    if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
    error.discard_as_unraisable("a note of dicemill");
  }
}

std::shared_ptr<void> ready_python(const fs::path& folder, bool is_remote) {
  const nb::gil_scoped_acquire gil;
  if (!gil) throw Error("Python is ending");
  nb::object kept =
      nb::module_::import_("dicemill.interpreted.program").attr("restore")(folder, is_remote);
  return {kept.release().ptr(), [](PyObject* object) {
            if (const nb::gil_scoped_acquire again; again) Py_DecRef(object);
          }};
}

void open_farm(Farm* place, std::string farm, unsigned threads, std::string device,
               std::string cpu_level, fs::path program) {
  new (place) Farm({std::move(farm), threads, std::move(device), std::move(cpu_level), tell_python,
                    std::move(program), ready_python});
}

}  // namespace

void bind_farm(nb::module_& module) {
  module.def("token_text", named_token_text, nb::arg().none());
  nb::class_<Farm>(module, "Farm")
      .def("__init__", open_farm)
      .def("run",
           [](Farm& farm, const Job& job, fs::path run_file, fs::path reuse,
              const nb::callable& show) {
             return run_and_show(show, {.run_file = std::move(run_file), .reuse = std::move(reuse)},
                                 [&](const RunControl& control) { return farm.run(job, control); });
           })
      .def("resume",
           [](Farm& farm, const fs::path& run_file, const Goal& changes, const nb::callable& show) {
             return run_and_show(show, {}, [&](const RunControl& control) {
               return farm.resume(run_file, changes, control);
             });
           })
      .def("submit", submit)
      .def("jobs", jobs)
      .def("fetch", fetch)
      .def("cancel", &Farm::cancel, nb::call_guard<nb::gil_scoped_release>())
      .def("samples", samples_of<JobResult>)
      .def("samples", samples_of<fs::path>);
}

}  // namespace dicemill

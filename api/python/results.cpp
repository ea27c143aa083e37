#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "api/python/bindings.hpp"
#include "common/base/readable.hpp"
#include "dicemill/result.hpp"

namespace dicemill {
namespace {

template <void (*write)(std::ostream&, const JobResult&)>
nb::str written_by(const JobResult& all) {
  std::ostringstream out;
  write(out, all);
  return python_text(out.str());
}

/// For each point, a mean and an error by name. NaN stands for what is not known.
nb::list estimates_of_points(const JobResult& all) {
  nb::list points;
  for (const Result& point : all.points) {
    nb::dict estimates;
    for (std::size_t i = 0; i < point.names.size(); ++i) {
      const Estimate found = point.outputs.empty() ? Estimate{NAN} : Estimate(point.outputs[i]);
      estimates[point.names[i].c_str()] = nb::make_tuple(found.mean, found.error.value_or(NAN));
    }
    points.append(estimates);
  }
  return points;
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<JobResult>(module, "JobResult")
      .def_ro("job", &JobResult::job)
      .def("estimates", estimates_of_points)
      .def("json", written_by<write_json>)
      .def("table", written_by<write_table>);
  module.def("readable", [](double mean, double error) {
    return readable({mean, std::isnan(error) ? std::nullopt : std::optional(error)});
  });
}

}  // namespace dicemill

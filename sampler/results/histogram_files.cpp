#include <cmath>
#include <span>

#include "common/base/error.hpp"
#include "common/input/npy.hpp"
#include "dicemill/samples.hpp"
#include "sampler/store/packing.hpp"

namespace dicemill {

void write_histograms(const fs::path& folder, const JobResult& all) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) {
    throw InputError("cannot make the folder {}: {}; name another", folder.string(),
                     failure.message());
  }
  std::size_t first = 0;
  for (const Histogram& histogram : all.job.model.histograms) {
    const auto write = [&](const std::string& part, const std::vector<std::size_t>& shape,
                           const std::vector<double>& numbers) {
      write_file(folder / (histogram.name + part + ".npy"),
                 npy_header(shape).append(bytes_of(numbers)));
    };
    std::vector<std::size_t> shape;
    for (const std::vector<double>& edges : histogram.edges) {
      write(fmt::format(".edges{}", shape.size()), {edges.size()}, edges);
      shape.push_back(edges.size() - 1);
    }
    if (!all.job.sweep.empty()) shape.insert(shape.begin(), all.points.size());
    std::vector<double> means, errors;
    for (const Result& point : all.points) {
      for (std::size_t bin = first; bin < first + histogram.bins(); ++bin) {
        const Estimate own = point.bins.empty() ? Estimate{NAN} : point.bins.at(bin);
        means.push_back(own.mean);
        errors.push_back(own.error.value_or(NAN));
      }
    }
    write("", shape, means);
    write(".error", shape, errors);
    first += histogram.bins() + 1;
  }
}

}  // namespace dicemill

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include <ostream>
#include "common/input/csv/cells.hpp"
#include "dicemill/differences.hpp"
#include "dicemill/result.hpp"

namespace dicemill {
namespace {

std::string number_cell(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::to_string(*number) : "";
}

/// The swept parameters, then a few columns for each estimate.
class CsvColumns {
 public:
  CsvColumns(const JobResult& all, const std::vector<std::string>& suffixes) {
    for (const SweptParameter& swept : all.job.sweep) header_.push_back(text_cell(swept.name));
    // A user's sampler may report other names at each point.
    for (const Result& point : all.points) {
      for (const std::string& name : point.names) {
        if (!first_columns_.emplace(name, header_.size()).second) continue;
        for (const std::string& suffix : suffixes) header_.push_back(text_cell(name + suffix));
      }
    }
  }

  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }

  /// With only its parameters filled in.
  [[nodiscard]] std::vector<std::string> row_for(const Result& point) const {
    std::vector<std::string> row(header_.size());
    for (std::size_t i = 0; i < point.parameters.size(); ++i)
      row.at(i) = number_cell(point.parameters[i].value);
    return row;
  }

  void fill(std::vector<std::string>& row, const std::string& name,
            std::initializer_list<Estimate> estimates) const {
    std::size_t column = first_columns_.at(name);
    for (const Estimate& estimate : estimates) {
      row[column++] = number_cell(estimate.mean);
      row[column++] = number_cell(estimate.error);
    }
  }

 private:
  std::vector<std::string> header_;
  std::map<std::string, std::size_t> first_columns_;
};

}  // namespace

void write_csv(std::ostream& out, const JobResult& all) {
  const CsvColumns columns(all, {"_mean", "_error"});
  out << fmt::format("{},status,samples\n", fmt::join(columns.header(), ","));
  for (const Result& point : all.points) {
    std::vector<std::string> row = columns.row_for(point);
    for (std::size_t i = 0; i < point.outputs.size(); ++i)
      columns.fill(row, point.names[i], {point.outputs[i]});
    out << fmt::format("{},{},{}\n", fmt::join(row, ","), name_of(point.status), point.samples);
  }
}

void write_differences_csv(std::ostream& out, const JobResult& all) {
  const CsvColumns columns(all, {"_difference", "_difference_error", "_slope", "_slope_error"});
  out << fmt::format("parameter,to,{}\n", fmt::join(columns.header(), ","));
  for (const SweepStep& step : differences_of(all)) {
    std::vector<std::string> row = columns.row_for(all.points[step.from]);
    for (const auto& [name, difference, slope] : step.changes)
      columns.fill(row, name, {difference, slope});
    const Parameter& to = all.points[step.to].parameters[step.parameter];
    out << fmt::format("{},{},{}\n", text_cell(to.name), number_cell(to.value),
                       fmt::join(row, ","));
  }
}

}  // namespace dicemill

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include <ostream>
#include "common/input/csv/cells.hpp"
#include "dicemill/result.hpp"

namespace dicemill {
namespace {

std::string number_cell(std::optional<double> number) {
  return number && std::isfinite(*number) ? fmt::to_string(*number) : "";
}

}  // namespace

void write_csv(std::ostream& out, const JobResult& all) {
  std::vector<std::string> header;
  for (const SweptParameter& swept : all.job.sweep) header.push_back(text_cell(swept.name));
  // A user's sampler may report other names at each point.
  std::map<std::string, std::size_t> columns;
  for (const Result& point : all.points) {
    for (const std::string& name : point.names) {
      if (!columns.emplace(name, header.size()).second) continue;
      header.push_back(text_cell(name + "_mean"));
      header.push_back(text_cell(name + "_error"));
    }
  }
  out << fmt::format("{},status,samples\n", fmt::join(header, ","));

  for (const Result& point : all.points) {
    std::vector<std::string> row;
    row.reserve(header.size());
    for (const Parameter& parameter : point.parameters) row.push_back(number_cell(parameter.value));
    row.resize(header.size());
    for (std::size_t i = 0; i < point.outputs.size(); ++i) {
      const std::size_t column = columns.at(point.names[i]);
      row[column] = number_cell(point.outputs[i].mean);
      row[column + 1] = number_cell(point.outputs[i].error);
    }
    out << fmt::format("{},{},{}\n", fmt::join(row, ","), name_of(point.status), point.samples);
  }
}

}  // namespace dicemill

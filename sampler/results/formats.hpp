#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "dicemill/result.hpp"

namespace dicemill {

/// For people. Warnings are not part of it.
void write_table(std::ostream& out, const JobResult& all);

/// For programs: one line, in which every number round-trips.
void write_json(std::ostream& out, const JobResult& all);

/// For spreadsheets: a header, and a row for each point. Histograms are left out.
void write_csv(std::ostream& out, const JobResult& all);

/// Each warning once. In a sweep, it starts with the points that it is about.
std::vector<std::string> warnings_of(const JobResult& all);

}  // namespace dicemill

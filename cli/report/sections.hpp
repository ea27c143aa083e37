#pragma once

#include <string>

#include "cli/report/run_data.hpp"

// The parts of the page, as markup. One that has nothing to say is empty.

namespace dicemill::report {

/// The status, the run's size, and its warnings.
std::string summary(const RunData& run);
std::string results(const RunData& run);
std::string distributions(const RunData& run);
std::string convergence(const RunData& run);
std::string histograms(const RunData& run);
std::string sampling(const RunData& run);
std::string reproduction(const RunData& run);

/// Tells a sweep's plotted points apart. Empty if there is no sweep.
std::string legend_of_points(const RunData& run);

}  // namespace dicemill::report

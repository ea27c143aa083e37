#pragma once

#include <span>

#include "dicemill/run_file.hpp"
#include "dicemill/samples.hpp"
#include "kernels/host_model.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {

std::vector<std::string> sample_columns(const Model& model);

/// `values` are raw, with or without the columns. A sample that failed gets no weight.
void add_rows(Samples& samples, const HostModel& model, const ModelPoints& points,
              std::span<const double> values);

/// A point's whole rounds whose samples are each a fair draw from their proposal, the latest first.
/// `take` returns whether it wants more.
void each_measuring_round(const RunReader& reader, std::size_t point,
                          const std::function<bool(Round)>& take);

/// How a round places its samples, if each is a fair draw from that. Otherwise null.
std::shared_ptr<const Round> proposal_for_samples(const Round& round);

/// Some of a solver's calls that were made at unsteered points.
Samples samples_among_calls(const RunReader& reader, std::size_t point, const Calls& calls);

}  // namespace dicemill

#pragma once

#include "dicemill/samples.hpp"
#include "sampler/rounds/backend.hpp"

namespace dicemill {

/// Throws an InputError if the run cannot give what is asked.
void check_request(const Job& job, const SampleRequest& request);

/// Goes through the requested point's rounds as `each_measuring_round` does.
using MeasuringRounds = std::function<void(const std::function<bool(Round)>&)>;

/// Computes samples from the run's last proposal. A solver's come from its stored calls, while
/// those last.
void draw_samples(const Job& job, const MeasuringRounds& rounds, const SampleRequest& request,
                  const Backend& backend, const std::function<void(const Samples&)>& take);

}  // namespace dicemill

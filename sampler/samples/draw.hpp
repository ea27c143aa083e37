#pragma once

#include "dicemill/run_file.hpp"
#include "dicemill/samples.hpp"
#include "sampler/rounds/backend.hpp"

namespace dicemill {

/// Throws an InputError if the run cannot give what is asked.
void check_request(const RunReader& reader, const SampleRequest& request);

/// Computes samples from the run's last proposal. A solver's come from its stored calls, while
/// those last.
void draw_samples(const RunReader& reader, const SampleRequest& request, const Backend& backend,
                  const std::function<void(const Samples&)>& take);

}  // namespace dicemill

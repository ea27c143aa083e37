#pragma once

#include <memory>

#include "common/base/log.hpp"
#include "dicemill/job.hpp"
#include "dicemill/sampler.hpp"

namespace dicemill {

/// The job's command, or else its method, which is one of method_names(). Notes go to `tell`.
std::unique_ptr<Sampler> make_sampler(const Job& job, const Log& tell = log_to_stderr);

}  // namespace dicemill

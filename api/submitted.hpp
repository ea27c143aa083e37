#pragma once

#include "common/client/farm_access.hpp"
#include "dicemill/result.hpp"
#include "dicemill/submitted.hpp"

// A caller's side of the sampler service. dicemill/farm.hpp says what each does.

namespace dicemill {

class JobRunner;

std::string submit_job(FarmAccess& access, JobRunner& runner, Job job,
                       const SubmitOptions& options);
std::vector<SubmittedJob> list_jobs(FarmAccess& access, bool only_mine);
JobResult fetch_job(FarmAccess& access, const std::string& id, const FetchOptions& options);
void cancel_job(FarmAccess& access, const std::string& job);

}  // namespace dicemill

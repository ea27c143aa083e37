#pragma once

#include "common/base/os/process.hpp"
#include "service/job_record.hpp"
#include "worker/executor/executor_settings.hpp"

// The process that runs one submitted job. Only it reads what the submitter has sent, and only once
// it is in the sandbox.

namespace dicemill {

/// What all jobs' setups share: the confinement, and leave to run this program and the compiler.
ExecutorSetup setup_for_submitted_jobs(const Confinement& confinement);

/// The setup also names the job's own folders.
Command submitted_job_command(const ExecutorSetup& setup, const JobRecord& record);

/// Goes on with the job until it ends, or its `relay_socket` is readable. Then it prints an Answer
/// that says how it ended. The two hashes are those in the JobRecord.
[[noreturn]] void run_submitted_job(const ExecutorSetup& setup, const std::string& run_file,
                                    const std::string& file_list);

}  // namespace dicemill

#include "worker/executor.hpp"

#include <fcntl.h>

#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "worker/message_stream.hpp"
#include "worker/sandbox/keeper.hpp"

namespace dicemill {
namespace {

class Executor {
 public:
  Executor(fs::path files, RunnerLoader load) : files_(std::move(files)), load_(std::move(load)) {}

  void serve() {
    while (auto message = worker_.receive()) {
      if (const auto* lease = std::get_if<wire::Lease>(&*message)) {
        answer(*lease, [&] { return run(*lease); });
      } else if (const auto* order = std::get_if<wire::LoadJob>(&*message)) {
        answer(*order, [&] { return load(*order); });
      } else if (auto* batch = std::get_if<wire::OpenBatch>(&*message)) {
        jobs_[batch->job].payloads[batch->batch] = std::move(batch->payload);
      } else if (const auto* finished = std::get_if<wire::CloseBatch>(&*message)) {
        jobs_[finished->job].payloads.erase(finished->batch);
      } else if (const auto* closed = std::get_if<wire::CloseJob>(&*message)) {
        jobs_.erase(closed->job);
      }
      if (spoiled_) return worker_.send(wire::Goodbye{});
    }
  }

 private:
  struct LoadedJob {
    std::unique_ptr<Runner> runner;
    std::map<wire::BatchId, std::string> payloads;
    std::optional<wire::BatchId> current;
  };

  void answer(const auto& order, const auto& work) {
    try {
      worker_.send(work());
    } catch (const std::exception& error) {
      worker_.send(wire::JobRefused{order.job, order.device, error.what()});
      jobs_.erase(order.job);
    }
  }

  wire::Message load(const wire::LoadJob& order) {
    VariantFiles files;
    for (const auto& file : order.files) files[file.name] = files_ / file.hash;
    jobs_[order.job].runner = load_(order.device, files);
    return wire::JobLoaded{order.job, order.device};
  }

  wire::Message run(const wire::Lease& lease) {
    LoadedJob& job = jobs_[lease.job];
    if (!job.runner) throw Error("the job is not loaded");
    if (job.current != lease.batch) job.runner->set_batch(job.payloads.at(lease.batch));
    job.current = lease.batch;

    const TimePoint start = Clock::now();
    Outcome outcome = job.runner->run(lease.range);
    const double seconds = in_seconds(Clock::now() - start);
    spoiled_ = outcome.spoiled;
    if (outcome.result.size() > wire::largest_blob) {
      throw Error("a result is larger than the limit of {} MiB", wire::largest_blob >> 20U);
    }
    return wire::LeaseDone{lease.job, lease.lease, lease.device, std::move(outcome.result),
                           seconds};
  }

  fs::path files_;
  RunnerLoader load_;
  MessageStream worker_{Descriptor(executor_socket)};
  std::map<wire::JobId, LoadedJob> jobs_;
  bool spoiled_ = false;
};

}  // namespace

void run_executor(const ExecutorSetup& setup, const RunnerLoader& load) {
  // A driver's own children must not keep the socket open after we have died.
  fcntl(executor_socket, F_SETFD, FD_CLOEXEC);
  run_under_keeper(setup, [&] {
    // No destructor runs: a spoiled process could hang in one.
    Executor executor(setup.files, load);
    try {
      executor.serve();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
    _exit(0);
  });
}

}  // namespace dicemill

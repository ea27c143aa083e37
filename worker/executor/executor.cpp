#include "worker/executor/executor.hpp"

#include <fcntl.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "common/base/error.hpp"
#include "common/base/os/process.hpp"
#include "common/protocol/transport/message_stream.hpp"
#include "programs/process/command_table.hpp"
#include "worker/executor/slots.hpp"
#include "worker/sandbox/supervisor.hpp"

namespace dicemill {
namespace {

// A command that signals its parent must not end the others.
void block_commands_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE}) {
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

class Executor {
 public:
  Executor(const ExecutorSetup& setup, RunnerLoader load) : setup_(setup), load_(std::move(load)) {}

  // Returns false once the worker has hung up, or true if a model may have corrupted this process.
  bool serve() {
    while (auto message = orders_.receive()) {
      if (auto* lease = std::get_if<wire::Lease>(&*message)) {
        if (!run(std::move(*lease))) {
          answer(wire::Goodbye{});
          return true;
        }
      } else if (const auto* order = std::get_if<wire::LoadJob>(&*message)) {
        load(*order);
      } else if (auto* batch = std::get_if<wire::OpenBatch>(&*message)) {
        jobs_[batch->job].payloads[batch->batch] =
            std::make_shared<const std::string>(std::move(batch->payload));
      } else if (const auto* finished = std::get_if<wire::CloseBatch>(&*message)) {
        jobs_[finished->job].payloads.erase(finished->batch);
      } else if (const auto* revoked = std::get_if<wire::Revoke>(&*message)) {
        if (auto& slots = jobs_[revoked->job].slots) slots->cancel(revoked->lease);
      } else if (const auto* closed = std::get_if<wire::CloseJob>(&*message)) {
        // A job with slots is our only one, so the worker is about to end us.
        if (!jobs_[closed->job].slots) jobs_.erase(closed->job);
      }
    }
    return false;
  }

 private:
  struct Job {
    std::optional<LoadedJob> loaded;
    /// It has one of these two.
    std::optional<LeaseRunner> runner;
    std::optional<Slots> slots;
    std::map<wire::BatchId, Payload> payloads;
  };

  void load(const wire::LoadJob& order) {
    try {
      Job& job = jobs_[order.job];
      wire::LoadJob here = order;
      here.device = setup_.own_device_id(order.device);
      const LoadedJob& loaded = job.loaded.emplace(here, setup_.files, load_);
      if (order.per_core) {
        block_commands_signals();
        job.slots.emplace(loaded, setup_.threads, [this](const auto& reply) { answer(reply); });
        CommandTable::instance().job_folder.set(loaded.folder().string());
      } else {
        job.runner.emplace(loaded, ProgramContext{.threads = setup_.threads}).load();
      }
      answer(wire::JobLoaded{order.job, order.device});
    } catch (const std::exception& error) {
      answer(wire::JobRefused{order.job, order.device, error.what()});
      jobs_.erase(order.job);
    }
  }

  // Returns false if the model may have corrupted this process.
  bool run(wire::Lease lease) {
    const wire::JobId id = lease.job;
    Job& job = jobs_[id];
    const auto opened = job.payloads.find(lease.batch);
    Payload payload = opened == job.payloads.end() ? nullptr : opened->second;
    if (job.slots) {
      job.slots->run(std::move(lease), std::move(payload));
    } else if (!job.runner) {
      answer(wire::JobRefused{id, lease.device, "the job is not loaded"});
    } else {
      const wire::Message reply = job.runner->run(std::move(lease), payload);
      answer(reply);
      if (job.runner->is_corrupted()) return false;
      if (std::holds_alternative<wire::JobRefused>(reply)) jobs_.erase(id);
    }
    return true;
  }

  void answer(const wire::Message& message) {
    const std::lock_guard lock(answering_);
    answers_.send(message);
  }

  const ExecutorSetup& setup_;
  RunnerLoader load_;
  MessageStream orders_{Descriptor(executor_socket)};
  MessageStream answers_{Descriptor(fcntl(executor_socket, F_DUPFD_CLOEXEC, 0))};
  std::mutex answering_;
  std::map<wire::JobId, Job> jobs_;
};

}  // namespace

void run_executor(const ExecutorSetup& setup, const RunnerLoader& load) {
  // A driver's own children must not keep the socket open after we have died.
  fcntl(executor_socket, F_SETFD, FD_CLOEXEC);
  run_under_supervisor(setup, [&] {
    // No destructor runs: a corrupted process could hang in one.
    Executor executor(setup, load);
    try {
      // If we exited, the commands would be killed. So we wait for the supervisor process, which
      // lets them clean up and then ends us.
      if (!executor.serve()) std::this_thread::sleep_for(2 * grace_period);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
    _exit(0);
  });
}

}  // namespace dicemill

#include "service/submitted_run.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/file.h>

#include <cstdlib>

#include "common/base/readable.hpp"
#include "common/client/client.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/transport/dialer.hpp"
#include "common/protocol/transport/file_transfer.hpp"
#include "dicemill/farm.hpp"
#include "dicemill/run_file.hpp"
#include "kernels/compiler/clang.hpp"
#include "programs/process/job_folder.hpp"
#include "service/file_store.hpp"
#include "service/job_clock.hpp"
#include "worker/executor/environment.hpp"
#include "worker/sandbox/supervisor.hpp"

namespace dicemill {
namespace {

constexpr const char* clang_variable = "DICEMILL_CLANG";

int add_loaded_library(dl_phdr_info* library, std::size_t /*size*/, void* paths) {
  static_cast<std::vector<fs::path>*>(paths)->emplace_back(library->dlpi_name);
  return 0;
}

fs::path checked_file(const fs::path& store, const std::string& hash, const std::string& name) {
  if (describe_file(name, store / hash).hash == hash) return store / hash;
  throw Error(
      "the sampler service's copy of {} is damaged; have {} removed, and submit the job again",
      name, (store / hash).string());
}

JobFolder unpack_files(const fs::path& store, const std::string& file_list) {
  std::map<std::string, ShippedFile> files;
  for (const wire::FileRef& file :
       read_file_list(checked_file(store, file_list, "the list of files"))) {
    // Those are large, keep their hashes as names, and so are checked by whoever receives them.
    const bool is_linked = file.name.starts_with(runtime_prefix) && !file.executable;
    files[file.name] = {is_linked ? store / file.hash : checked_file(store, file.hash, file.name),
                        file.executable};
  }
  return JobFolder(files);
}

wire::JobOutlook outlook_of(const JobResult& all) {
  if (all.points.size() > 1) return {.summary = fmt::format("{} points", all.points.size())};
  wire::JobOutlook outlook;
  const Result& result = all.points.front();
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    const OutputEstimate& estimate = result.outputs[i];
    if (i == 0) outlook.summary = result.names[i] + ' ' + readable(estimate);
    if (estimate.error)
      outlook.estimates.push_back({result.names[i], estimate.mean, *estimate.error});
  }
  return fit_for_the_wire(std::move(outlook));
}

JobResult go_on_with_run(const ExecutorSetup& setup, const std::string& submitted,
                         const std::string& file_list) {
  const fs::path run_file = setup.kept / wire::kept_run_file;
  if (!fs::exists(run_file))
    write_durable_file(run_file, read_file(checked_file(setup.files, submitted, "the job")));
  const JobFolder files = unpack_files(setup.files, file_list);
  // The cache is not measured, so a user's own sampler is not told of it.
  if (RunReader(setup.files / submitted, RunReader::Check::header_only).job().command.empty())
    setenv("XDG_CACHE_HOME", setup.cache.c_str(), 1);
  Farm farm({.farm = format_token({.role = Role::submit, .address = Address::of_relay()}),
             .tell = log_nothing,
             .program = own_program(),
             // The folder was made ready before it was sent.
             .ready_python = [](const fs::path&, bool) { return nullptr; }});
  JobClock clock(setup.kept);
  return farm.resume(run_file, {},
                     {.on_progress = [](const Progress&) { return !is_readable(relay_socket); },
                      .folder = files.make_copy(0),
                      .clock = [&] { return clock.seconds(); }});
}

wire::KeptJob outcome_of(const std::function<JobResult()>& run) {
  try {
    const JobResult all = run();
    if (all.status() == Status::interrupted)
      return {.state = "cancelled", .outlook = outlook_of(all)};
    return {.state = "finished",
            .status = std::string(name_of(all.status())),
            .outlook = outlook_of(all)};
  } catch (const std::exception& error) {
    return {.state = "failed",
            .reason = error.what(),
            .is_mistake = dynamic_cast<const InputError*>(&error) != nullptr};
  }
}

}  // namespace

ExecutorSetup setup_for_submitted_jobs(const Confinement& confinement) {
  ExecutorSetup setup = confined_setup(confinement);
  setup.starter = "sampler";
  // A run starts this program again, for derived values and audits.
  setup.allow_read.push_back(own_program());
  dl_iterate_phdr(add_loaded_library, &setup.allow_read);
  if (const char* clang = std::getenv(clang_variable)) {
    // Zig has its headers beside it.
    setup.allow_read.emplace_back(is_clang_in_zig() ? fs::path(clang).parent_path() : clang);
  }
  std::erase_if(setup.allow_read, [](const fs::path& path) { return !path.is_absolute(); });
  return setup;
}

Command submitted_job_command(const ExecutorSetup& setup, const JobRecord& record) {
  std::vector<std::string> environment = driver_environment();
  if (const char* clang = std::getenv(clang_variable))
    environment.push_back(fmt::format("{}={}", clang_variable, clang));
  return {.arguments =
              Words{own_program(), "submitted-job", record.run_file.hash, record.file_list.hash} +
              executor_arguments(setup),
          .environment = std::move(environment)};
}

void run_submitted_job(const ExecutorSetup& setup, const std::string& run_file,
                       const std::string& file_list) {
  run_under_supervisor(setup, [&] {
    // The job's process under a service that was killed may still be ending.
    const Descriptor lock(open(setup.kept.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (flock(lock.get(), LOCK_EX) != 0) throw_errno("lock " + setup.kept.string());
    const wire::KeptJob outcome =
        outcome_of([&] { return go_on_with_run(setup, run_file, file_list); });
    write_all(STDOUT_FILENO, wire::encode(wire::Answer{.jobs = {outcome}}));
    _exit(0);
  });
}

}  // namespace dicemill

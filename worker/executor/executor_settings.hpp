#pragma once

#include <string>
#include <vector>

#include "common/base/os/process.hpp"
#include "worker/confinement.hpp"

namespace dicemill {

/// What a worker wants of a device's executors.
struct ExecutorSettings {
  std::string device = "cpu";
  /// As in a Device.
  std::string identity;
  unsigned threads = 1;
  /// Whether the user chose `threads`, which then beats what the environment tells a driver.
  bool threads_chosen = false;
  bool idle_priority = false;
  Confinement confinement;
};

/// `program` is `dicemill`.
Command executor_command(const fs::path& program, const ExecutorSettings& settings);

/// The same settings, as an executor reads them from its command line.
struct ExecutorSetup {
  /// The worker's cache.
  fs::path files;
  /// Where it makes its scratch folder.
  fs::path scratches;
  unsigned threads = 1;
  bool idle_priority = false;
  bool sandbox = false;
  bool uses_opencl = false;
  /// The identity of its OpenCL device.
  std::string identity;
  std::vector<fs::path> allow_read;
  std::vector<fs::path> secrets;
  std::uint64_t memory = 0;
  std::uint64_t scratch = 0;
  /// The command whose flags set those bounds.
  std::string starter = "worker";
  /// For a submitted job, two more folders that it may write. The first counts as scratch space.
  fs::path kept = {};
  fs::path cache = {};

  [[nodiscard]] std::vector<fs::path> writable(const fs::path& scratch_folder) const;

  /// This process's id for the device that the worker calls `announced`. Call it inside the
  /// sandbox: it loads the OpenCL drivers. Throws an Error if the device is not there.
  [[nodiscard]] std::string own_device_id(const std::string& announced) const;
};

/// The part of a setup that follows from this.
ExecutorSetup confined_setup(const Confinement& confinement);

/// `--with NAME=VALUE` for each setting.
Words executor_arguments(const ExecutorSetup& setup);

/// Takes the NAME=VALUE that follow each `--with`. Throws an InputError.
ExecutorSetup read_executor_setup(const std::vector<std::string>& entries);

}  // namespace dicemill

#include "worker/executor/executor_settings.hpp"

#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/protocol/host.hpp"
#include "kernels/device.hpp"
#include "worker/executor/environment.hpp"

namespace dicemill {
namespace {

// Where we keep caches, settings and state, a broker's secret among them.
std::vector<fs::path> own_folders() {
  std::vector<fs::path> folders;
  const auto add = [&](const char* variable, const char* below) {
    const char* value = std::getenv(variable);
    if (value == nullptr || *value == '\0') return;
    folders.push_back(fs::absolute(value) / below / "dicemill");
  };
  for (const char* below : {".cache", ".config", ".local/state"}) add("HOME", below);
  for (const char* variable :
       {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"}) {
    add(variable, "");
  }
  return folders;
}

}  // namespace

Command executor_command(const fs::path& program, const ExecutorSettings& settings) {
  std::vector<std::string> environment = driver_environment();
  // If a variable is listed twice, the first entry wins.
  environment.insert(settings.threads_chosen ? environment.begin() : environment.end(),
                     fmt::format("POCL_MAX_PTHREAD_COUNT={}", settings.threads));
  Command command{.arguments = {program.string(), "executor"},
                  .environment = std::move(environment)};
  const auto with = [&](std::string_view name, const auto& value) {
    command.arguments.insert(command.arguments.end(),
                             {"--with", fmt::format("{}={}", name, value)});
  };
  const Confinement& confinement = settings.confinement;
  with("files", confinement.cache_folder().string());
  // Where hosts share a home folder, they do not see each other's locks on scratch folders.
  with("scratches", (cache_directory("scratch") / host_name()).string());
  with("threads", settings.threads);
  with("idle", settings.idle_priority);
  with("opencl", settings.device != "cpu");
  with("identity", settings.identity);
  with("memory", confinement.memory);
  with("scratch", confinement.scratch);
  with("sandbox", confinement.sandbox);
  if (!confinement.sandbox) return command;
  for (const fs::path& path : confinement.allow_read) with("read", path.string());
  for (const fs::path& path : confinement.secrets) with("secret", path.string());
  for (const fs::path& path : own_folders()) with("secret", path.string());
  return command;
}

std::string ExecutorSetup::own_device_id(const std::string& announced) const {
  return identity.empty() ? announced : opencl_id_of(identity);
}

ExecutorSetup read_executor_setup(const std::vector<std::string>& entries) {
  ExecutorSetup setup;
  for (const std::string& entry : entries) {
    const std::string name = entry.substr(0, entry.find('='));
    const std::string value = entry.substr(entry.find('=') + 1);
    if (name == "files") setup.files = value;
    if (name == "scratches") setup.scratches = value;
    if (name == "threads") setup.threads = static_cast<unsigned>(parse_count(value, name));
    if (name == "idle") setup.idle_priority = value == "true";
    if (name == "opencl") setup.uses_opencl = value == "true";
    if (name == "identity") setup.identity = value;
    if (name == "memory") setup.memory = parse_count(value, name);
    if (name == "scratch") setup.scratch = parse_count(value, name);
    if (name == "sandbox") setup.sandbox = value == "true";
    if (name == "read") setup.allow_read.emplace_back(value);
    if (name == "secret") setup.secrets.emplace_back(value);
  }
  if (setup.scratches.empty()) throw InputError("only `dicemill worker` starts an executor");
  return setup;
}

}  // namespace dicemill

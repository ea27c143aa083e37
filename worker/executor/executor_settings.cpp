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
  ExecutorSetup setup = confined_setup(settings.confinement);
  setup.files = settings.confinement.cache_folder();
  // Where hosts share a home folder, they do not see each other's locks on scratch folders.
  setup.scratches = cache_directory("scratch") / host_name();
  setup.threads = settings.threads;
  setup.idle_priority = settings.idle_priority;
  setup.uses_opencl = settings.device != "cpu";
  setup.identity = settings.identity;
  return {.arguments = Words{program.string(), "executor"} + executor_arguments(setup),
          .environment = std::move(environment)};
}

ExecutorSetup confined_setup(const Confinement& confinement) {
  ExecutorSetup setup{
      .sandbox = confinement.sandbox, .memory = confinement.memory, .scratch = confinement.scratch};
  if (!confinement.sandbox) return setup;
  setup.allow_read = confinement.allow_read;
  setup.secrets = own_folders();
  setup.secrets.insert(setup.secrets.end(), confinement.secrets.begin(), confinement.secrets.end());
  return setup;
}

Words executor_arguments(const ExecutorSetup& setup) {
  Words words;
  const auto with = [&](std::string_view name, const auto& value) {
    words.insert(words.end(), {"--with", fmt::format("{}={}", name, value)});
  };
  with("files", setup.files.string());
  with("scratches", setup.scratches.string());
  with("threads", setup.threads);
  with("idle", setup.idle_priority);
  with("opencl", setup.uses_opencl);
  with("identity", setup.identity);
  with("memory", setup.memory);
  with("scratch", setup.scratch);
  with("sandbox", setup.sandbox);
  with("starter", setup.starter);
  with("kept", setup.kept.string());
  with("cache", setup.cache.string());
  for (const fs::path& path : setup.allow_read) with("read", path.string());
  for (const fs::path& path : setup.secrets) with("secret", path.string());
  return words;
}

std::vector<fs::path> ExecutorSetup::writable(const fs::path& scratch_folder) const {
  std::vector<fs::path> folders = {scratch_folder, kept, cache};
  std::erase(folders, fs::path());
  return folders;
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
    if (name == "starter") setup.starter = value;
    if (name == "kept") setup.kept = value;
    if (name == "cache") setup.cache = value;
    if (name == "read") setup.allow_read.emplace_back(value);
    if (name == "secret") setup.secrets.emplace_back(value);
  }
  if (setup.scratches.empty()) throw InputError("only `dicemill worker` starts an executor");
  return setup;
}

}  // namespace dicemill

#include "sampler/calls/program_files.hpp"

#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/client/shipping.hpp"
#include "common/protocol/transport/file_transfer.hpp"
#include "programs/process/job_folder.hpp"
#include "programs/process/program.hpp"

namespace dicemill {

std::map<std::string, std::string> hash_program_files(const Job& job) {
  std::map<std::string, std::string> hashes;
  for (const ProgramVariant& program : job.model.programs) {
    for (const auto& [name, path] : files_to_ship(job.folder, program.files)) {
      if (name.starts_with(runtime_prefix)) continue;
      std::string& hash = hashes[printable(name.substr(shipped_prefix.size()))];
      if (hash.empty()) hash = describe_file(name, path).hash;
    }
    if (!job.model.is_solver()) continue;
    // The solver, or its interpreter and script. A later word may be a file that it writes.
    for (std::size_t i = 0; i < std::min<std::size_t>(program.command.size(), 2); ++i) {
      const std::filesystem::path path = program.command[i];
      std::error_code ignored;
      if (path.is_absolute() && is_regular_file(path, ignored) && access(path.c_str(), R_OK) == 0)
        hashes[printable(path.string())] = describe_file(path.string(), path).hash;
    }
  }
  return hashes;
}

void check_program_files(const Job& job) {
  const auto refusal = [&](const std::string& name, const char* change) {
    return InputError(
        "{} {} since the run began, so its results would mix two models; put it back as it was, or "
        "start a new run",
        printable((job.folder / name).string()), change);
  };
  const auto hashes = hash_program_files(job);
  for (const auto& [name, hash] : job.program_files) {
    if (!hashes.contains(name)) throw refusal(name, "has been removed");
    if (hashes.at(name) != hash) throw refusal(name, "has changed");
  }
  for (const auto& [name, hash] : hashes) {
    if (!job.program_files.contains(name)) throw refusal(name, "has been added");
  }
}

std::string name_program(const Model& model, std::size_t variant) {
  return fmt::format("program {} (`{}`)", variant + 1,
                     printable(command_text(model.programs.at(variant).command)));
}

}  // namespace dicemill

#include "cli/ssh/bundle.hpp"

#include <set>

#include "cli/ssh/scripts.hpp"
#include "common/base/hash.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

std::string run_bundling_step(std::vector<std::string> arguments) {
  Finished step = run_command({.arguments = std::move(arguments)});
  if (!step.exit.succeeded()) throw Error("cannot bundle the program: {}", step.err);
  return std::move(step.out);
}

}  // namespace

ProgramBundle::ProgramBundle(const fs::path& program)
    : program_hash_(content_hash(read_file(program))) {
  run_bundling_step({"sh", "-c", bundle_script, "bundle.sh", program, folder_.path()});
  std::set<std::string> hashes = {program_hash_};
  for (const auto& entry : fs::recursive_directory_iterator(folder_.path() / "lib")) {
    if (entry.is_regular_file()) hashes.insert(content_hash(read_file(entry)));
  }
  std::string all;
  for (const std::string& hash : hashes) all += hash;
  id_ = content_hash(all).substr(0, 16);
}

const std::string& ProgramBundle::archive() {
  const std::lock_guard lock(packing_);
  if (archive_.empty()) {
    archive_ = run_bundling_step({"tar", "-chzf", "-", "-C", folder_.path(), "bin", "lib"});
  }
  return archive_;
}

}  // namespace dicemill

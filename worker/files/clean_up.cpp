#include "worker/files/clean_up.hpp"

#include "common/protocol/host.hpp"

namespace dicemill {
namespace {

// Scratch folders are kept by host name, and a container may get a new one each time that it
// starts.
void remove_dead_scratch() {
  const fs::path hosts = cache_directory("scratch");
  if (!is_on_local_disk(hosts)) return remove_unlocked(hosts / host_name());
  std::error_code gone;
  for (const auto& host : fs::directory_iterator(hosts, gone)) remove_unlocked(host);
}

// PoCL leaves a temporary file behind each time that it starts. It locks none, and needs each only
// for one build.
void remove_old_pocl_files() {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code gone;
  for (const auto& file :
       fs::directory_iterator(cache_directory("drivers") / "pocl/kcache", gone)) {
    const bool is_temporary = file.path().filename().string().starts_with("tempfile_");
    if (is_temporary && file.last_write_time(gone) < long_ago) fs::remove(file, gone);
  }
}

}  // namespace

void clean_up_after_workers(const Confinement& confinement) {
  std::error_code none;
  remove_leftovers(fs::temp_directory_path(none));
  remove_leftovers(confinement.cache_folder());
  remove_dead_scratch();
  remove_old_pocl_files();
}

}  // namespace dicemill

#include "worker/sandbox/scratch_cleaner.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/os/descriptor.hpp"
#include "programs/process/job_folder.hpp"

namespace dicemill {
namespace {

using FileTime = std::chrono::system_clock::time_point;

// The kernel's clock for files moves in steps, so a file may look this much older than it is.
constexpr auto file_clock_step = std::chrono::milliseconds(20);

FileTime time_changed(const struct stat& file) {
  return FileTime(std::chrono::seconds(file.st_ctim.tv_sec) +
                  std::chrono::nanoseconds(file.st_ctim.tv_nsec));
}

// We are outside the sandbox, and a command may have put a link in the place of a folder.
void remove_in_place(const fs::path& path) {
  const Descriptor folder(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string handle = fmt::format("/proc/self/fd/{}", folder.get());
  std::error_code gone;
  if (fs::read_symlink(handle, gone) != path.parent_path()) return;
  fs::permissions(handle, fs::perms::owner_all, fs::perm_options::add, gone);
  const fs::path name = path.filename();
  if (unlinkat(folder.get(), name.c_str(), 0) != 0) {
    unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR);
  }
}

}  // namespace

ScratchCleaner::ScratchCleaner(const fs::path& scratch, const fs::path& job_folder,
                               const std::vector<pid_t>& processes, pid_t executor) {
  // List the files before the commands: a command that begins in between has written none of them.
  std::vector<File> files;
  visit_files(scratch, [&](const char* path, const struct stat& file, std::uint64_t bytes) {
    files.push_back({path, {file.st_dev, file.st_ino}, time_changed(file), bytes});
    total_ += bytes;
    return true;
  });

  std::map<FileId, std::size_t> openers;
  std::map<unsigned, std::size_t> copies;
  FileTime first_began = FileTime::max();
  for (const ListedCommand& command : list_commands(processes, executor)) {
    Writer writer{.command = command, .written = bytes_written_by(command.processes)};
    for (const auto& [file, bytes] : files_opened_by(command.processes)) {
      if (openers.emplace(file, writers_.size()).second) writer.bytes += bytes;
    }
    if (command.row != nullptr) {
      copies[command.copy] = writers_.size();
      first_began = std::min(first_began, command.began);
    }
    total_ += writer.bytes;
    writers_.push_back(std::move(writer));
  }

  for (File& file : files) {
    const JobFolder::Place place = JobFolder::locate(job_folder, file.path);
    if (place.is_ours || file.path == scratch || file.path == scratch / ".shm") {
      fixed_bytes_ += file.bytes;
      continue;
    }
    const auto copy = place.copy ? copies.find(*place.copy) : copies.end();
    Writer* owner = copy != copies.end() ? &writers_[copy->second] : nullptr;
    FileTime began = place.copy ? FileTime::max() : first_began;
    if (owner != nullptr) began = owner->command.began;
    if (file.changed <= began) owner = nullptr;
    if (openers.contains(file.id)) owner = &writers_[openers[file.id]];

    if (owner != nullptr) {
      owner->bytes += file.bytes;
      owner->files.push_back(std::move(file));
    } else if (file.changed < began - file_clock_step) {
      leftovers_.push_back(std::move(file));
    } else {
      unclaimed_bytes_ += file.bytes;
      unclaimed_.push_back(std::move(file));
    }
  }
  // Of equal ones the oldest goes first.
  std::sort(unclaimed_.begin(), unclaimed_.end(), [](const File& one, const File& other) {
    return std::tie(one.bytes, other.changed) < std::tie(other.bytes, one.changed);
  });
}

bool ScratchCleaner::shrink_to(std::uint64_t bound, const Cause& cause) {
  if (fixed_bytes_ > bound) return false;
  for (const File& file : leftovers_) remove_unless_changed(file);

  // A command is also charged for unclaimed files, up to the bytes that the kernel says it wrote.
  const auto share = [this](const Writer& writer) {
    return std::clamp(writer.written, writer.bytes, writer.bytes + unclaimed_bytes_);
  };
  while (total_ > bound && !(writers_.empty() && unclaimed_.empty())) {
    const auto writer = std::max_element(
        writers_.begin(), writers_.end(),
        [&](const Writer& one, const Writer& other) { return share(one) < share(other); });
    if (writer == writers_.end() || 2 * share(*writer) < unclaimed_bytes_) {
      remove_unclaimed(total_ - bound);  // most of it is from commands that have ended
      continue;
    }
    if (share(*writer) == 0) break;
    // If the command has just ended, the next check deals with its files.
    if (!writer->command.blame(cause(share(*writer)))) return true;
    // Remove its files before killing it, since the next command in its folder may use the same
    // names.
    for (const File& file : writer->files) remove_in_place(file.path);
    total_ -= writer->bytes;
    writer->command.kill();
    killed_.insert(killed_.end(), writer->command.processes.begin(),
                   writer->command.processes.end());
    remove_unclaimed(std::min(share(*writer) - writer->bytes, total_ - std::min(total_, bound)));
    writers_.erase(writer);
  }
  return true;
}

// A file that has changed is in use again. The next check finds out which command uses it.
void ScratchCleaner::remove_unless_changed(const File& file) {
  struct stat now = {};
  if (lstat(file.path.c_str(), &now) == 0 &&
      (S_ISDIR(now.st_mode) || time_changed(now) == file.changed)) {
    remove_in_place(file.path);
  }
  total_ -= file.bytes;
}

void ScratchCleaner::remove_unclaimed(std::uint64_t bytes) {
  for (std::uint64_t freed = 0; freed < bytes && !unclaimed_.empty(); unclaimed_.pop_back()) {
    remove_unless_changed(unclaimed_.back());
    freed += unclaimed_.back().bytes;
    unclaimed_bytes_ -= unclaimed_.back().bytes;
  }
}

}  // namespace dicemill

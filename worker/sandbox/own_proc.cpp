#include "worker/sandbox/own_proc.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <regex>

#include "worker/owner/system_files.hpp"

namespace dicemill {

Descriptor open_own_proc_entry(pid_t caller, const std::string& path, int flags) {
  if (!path.starts_with("/proc/") || (flags & O_PATH) != 0) return Descriptor();
  // We open it with our own rights, so none of these may be a link that leads out of /proc.
  static const std::regex allowed(
      R"(/proc/(self|thread-self|\d{1,9})((?:/task/\d{1,9})?))"
      R"(/(comm|cmdline|maps|smaps|numa_maps|stat|statm|status|limits|cgroup|cpuset|fd/?|task/?))");
  std::smatch parts;
  if (!std::regex_match(path, parts, allowed)) return Descriptor();
  const int access = flags & O_ACCMODE;
  if (access != O_RDONLY && parts[3] != "comm") return Descriptor();

  const auto group = number_after(peek(fmt::format("/proc/{}/status", caller)), "Tgid:");
  if (!group) return Descriptor();
  const std::string process = std::to_string(static_cast<pid_t>(*group));
  std::string folder = process;
  if (parts[1] == "thread-self") {
    folder += fmt::format("/task/{}", caller);
  } else if (parts[1] != "self" && parts[1] != process) {
    folder += "/task/" + parts.str(1);  // it is there only if it is a thread of the caller's
  }
  const std::string entry = fmt::format("/proc/{}{}/{}", folder, parts.str(2), parts.str(3));
  return Descriptor(open(entry.c_str(), access | (flags & O_DIRECTORY) | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace dicemill

#include "cli/ssh/host_list.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

// A ProxyCommand hands the name to a shell, so it must hold none of a shell's special characters.
void check_host_name(const std::string& name, const std::string& origin) {
  const auto is_allowed = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view(".-_@:%/[]").find(letter) != std::string_view::npos;
  };
  if (name.starts_with("dicemill1:")) {
    throw InputError("{}a token is no host; give it as --farm @FILE", origin);
  }
  if (name.starts_with('-')) {
    throw InputError("{}'{}' is no host; a worker's flags go among launch's own, with no `--`",
                     origin, printable(name));
  }
  if (name.empty() || name.find("@-") != std::string::npos ||
      !std::all_of(name.begin(), name.end(), is_allowed)) {
    throw InputError("{}'{}' is no host; write NAME, USER@NAME or ssh://USER@NAME:PORT", origin,
                     printable(name.substr(0, 80)));
  }
}

void add_hosts_of_file(const fs::path& file, std::vector<std::string>& hosts) {
  constexpr std::size_t largest_file = 1U << 20U;
  std::string text = read_file(file, largest_file);
  if (text.find('\0') != std::string::npos) {
    throw InputError("{} is not plain text; save it as UTF-8", file.string());
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::replace(text.begin(), text.end(), ',', ' ');
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string origin = fmt::format("{}, line {}: ", file.string(), ++number);
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      if (word.find("slots=") != std::string::npos) continue;  // as in an Open MPI hostfile
      check_host_name(word, origin);
      hosts.push_back(word);
    }
  }
}

}  // namespace

std::vector<std::string> read_host_list(const std::vector<std::string>& typed,
                                        const std::optional<fs::path>& file) {
  for (const std::string& name : typed) check_host_name(name, "");
  std::vector<std::string> hosts = typed;
  if (file) add_hosts_of_file(*file, hosts);
  if (hosts.empty() && file) throw InputError("{} names no host", file->string());
  if (hosts.empty()) throw InputError("no host is given: name some, or a --hostfile");
  std::set<std::string> seen;
  std::erase_if(hosts, [&](const std::string& name) { return !seen.insert(name).second; });
  return hosts;
}

}  // namespace dicemill

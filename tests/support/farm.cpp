#include "tests/support/farm.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <map>
#include <random>
#include <sstream>

#include "common/base/error.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

Words joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

Words command_line(Words arguments) {
  const std::string command = arguments.empty() ? "" : arguments.front();
  if ((command == "worker" || command == "sampler") && !has_landlock()) {
    arguments.insert(arguments.begin() + 1, "--no-sandbox");
  }
  return joined({DICEMILL_PROGRAM}, arguments);
}

std::string output_of(const Words& arguments) {
  const Finished finished = run_command({.arguments = joined({DICEMILL_PROGRAM}, arguments)});
  if (!finished.exit.succeeded()) throw Error("{} failed: {}", arguments.front(), finished.err);
  return finished.out.substr(0, finished.out.find('\n'));
}

bool is_free(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// 0 for a process that has ended.
pid_t parent_of(const std::string& process) {
  try {
    const std::string stat = read_file("/proc/" + process + "/stat");
    char state = 'Z';
    pid_t parent = 0;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    return state == 'Z' ? 0 : parent;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

std::uint16_t free_ports() {
  // Below the range that the kernel gives to outgoing connections.
  std::uniform_int_distribution<std::uint16_t> ports(10'000, 30'000);
  std::random_device random;
  while (true) {
    const std::uint16_t port = ports(random);
    if (is_free(port) && is_free(port + 1) && is_free(port + 2)) return port;
  }
}

std::vector<pid_t> descendants(pid_t process) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    children.emplace(parent_of(name), std::stoi(name));
  }
  std::vector<pid_t> found = {process};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  return {found.begin() + 1, found.end()};
}

bool is_running(pid_t process) { return parent_of(std::to_string(process)) != 0; }

bool has_landlock() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, 1) > 0; }

Background::Background(const Words& arguments, std::optional<Words> environment)
    : child_({.arguments = command_line(arguments),
              .environment = std::move(environment),
              .descriptors = {-1, out_.descriptor(), err_.descriptor()}}) {}

void Background::await(std::string_view text) {
  const auto printed = [&] { return (out() + err()).find(text) != std::string::npos; };
  eventually([&] { return printed() || child_.poll(); });
  if (!printed()) throw Error("expected '{}', but got: {}{}", text, out(), err());
}

Exit Background::finish() {
  if (!eventually([&] { return child_.poll().has_value(); })) {
    throw Error("it does not end, and has printed: {}{}", out(), err());
  }
  return child_.wait();
}

TestBroker::TestBroker() : port_(free_ports()) { start(); }

void TestBroker::start() {
  process_.emplace(Words{"broker", "--listen", address(), "--state", state()}).await("listening");
}

std::string TestBroker::token(const std::string& role) const {
  return output_of({"token", role, "--state", state()});
}

std::string TestBroker::status() const {
  return output_of({"status", "--json", "--farm", token("watch")});
}

TestWorker::TestWorker(const TestBroker& broker, const std::string& name, const Words& flags,
                       std::optional<Words> environment)
    : Background(joined({"worker", "--farm", broker.token("worker"), "--name", name, "--dedicated"},
                        flags),
                 std::move(environment)) {
  await("joined the farm");
}

}  // namespace dicemill

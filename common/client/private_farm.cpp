#include "common/client/private_farm.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <csignal>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

constexpr int bad_input_status = 2;

Descriptor start_child(std::optional<Child>& child, std::vector<std::string> arguments,
                       const Capture& errors) {
  SocketPair line;  // unlike a pipe, it can be written to without a SIGPIPE
  child.emplace(Command{.arguments = std::move(arguments),
                        .descriptors = {line.theirs.get(), line.theirs.get(), errors.descriptor()},
                        .outlives_thread = true});
  return std::move(line.ours);
}

std::vector<std::string> worker_arguments(const DeviceOptions& options, const fs::path& program) {
  std::vector<std::string> arguments = {program.string(), "private-worker"};
  if (options.threads != 0) arguments.push_back(fmt::format("--threads={}", options.threads));
  if (!options.device.empty()) arguments.push_back("--device=" + options.device);
  if (!options.cpu_level.empty()) arguments.push_back("--cpu-level=" + options.cpu_level);
  return arguments;
}

[[noreturn]] void throw_ended(std::string_view who, const Exit& exit, const Capture& errors) {
  constexpr std::string_view prefix = "dicemill: ";
  std::string said = errors.text();
  if (said.starts_with(prefix)) said.erase(0, prefix.size());
  said.erase(said.find_last_not_of('\n') + 1);
  if (exit.status == bad_input_status) throw InputError("{}", said);
  throw Error("the private {} ended with {}{}{}", who, exit.describe(), said.empty() ? "" : ": ",
              said);
}

}  // namespace

std::optional<std::string> read_to_zero(int descriptor) {
  std::string text;
  char byte = 0;
  while (TEMP_FAILURE_RETRY(read(descriptor, &byte, 1)) == 1) {
    if (byte == '\0') return text;
    text += byte;
  }
  return std::nullopt;
}

PrivateFarm::PrivateFarm(const DeviceOptions& options, const fs::path& program) {
  try {
    start(options, program);
  } catch (...) {
    stop();
    throw;
  }
}

PrivateFarm::~PrivateFarm() { stop(); }

// NOLINTBEGIN(bugprone-unchecked-optional-access): start_child fills them
void PrivateFarm::start(const DeviceOptions& options, const fs::path& program) {
  const Descriptor broker =
      start_child(broker_, {program.string(), "private-broker"}, broker_errors_);
  const Descriptor worker =
      start_child(worker_, worker_arguments(options, program), worker_errors_);

  const auto submit_token = read_to_zero(broker.get());
  const auto worker_token = read_to_zero(broker.get());
  if (!submit_token || !worker_token) throw_ended("broker", broker_->wait(), broker_errors_);
  token_ = parse_token(*submit_token);
  send(worker.get(), worker_token->c_str(), worker_token->size() + 1, MSG_NOSIGNAL);
  if (!read_to_zero(worker.get())) throw_ended("worker", worker_->wait(), worker_errors_);
}
// NOLINTEND(bugprone-unchecked-optional-access)

void PrivateFarm::check_alive() {
  const std::lock_guard lock(checking_);
  if (const auto exit = broker_ ? broker_->poll() : std::nullopt) {
    throw_ended("broker", *exit, broker_errors_);
  }
  if (const auto exit = worker_ ? worker_->poll() : std::nullopt) {
    throw_ended("worker", *exit, worker_errors_);
  }
}

// Each is asked to end, so that the worker outlasts its executors and the broker removes the
// folder.
void PrivateFarm::stop() {
  for (auto* place : {&worker_, &broker_}) {
    std::optional<Child>& child = *place;
    if (!child) continue;
    // A later SIGCONT could cancel the stop that LeakSanitizer waits for as the child exits.
    child->signal(SIGCONT);
    child->signal(SIGTERM);
    child->wait();
  }
  std::error_code ignored;
  if (!token_.address.host.empty()) fs::remove_all(token_.address.host, ignored);
}

}  // namespace dicemill

#include "sampler/rounds/local_executor.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "common/base/error.hpp"
#include "kernels/device.hpp"

namespace dicemill {
namespace {

void send_exactly(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) return;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

bool receive_exactly(int socket, char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const auto count = TEMP_FAILURE_RETRY(read(socket, bytes + done, size - done));
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace

void send_string(int socket, std::string_view bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  send_exactly(socket, {reinterpret_cast<const char*>(&size), sizeof size});
  send_exactly(socket, bytes);
}

std::optional<std::string> receive_string(int socket) {
  std::uint32_t size = 0;
  if (!receive_exactly(socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string bytes(size, '\0');
  if (!receive_exactly(socket, bytes.data(), size)) return std::nullopt;
  return bytes;
}

LocalExecutor::LocalExecutor(const CompiledModel& compiled, const fs::path& program)
    : LocalExecutor(compiled, program, SocketPair()) {}

LocalExecutor::LocalExecutor(const CompiledModel& compiled, const fs::path& program,
                             SocketPair sockets)
    : compiled_(compiled),
      socket_(std::move(sockets.ours)),
      child_({.arguments = {program.string(), "local-executor"},
              .descriptors = {sockets.theirs.get(), -1, printed_.descriptor()}}) {}

void LocalExecutor::ask(std::shared_ptr<const std::string> round, Range range) {
  answer_ = std::async(std::launch::async, [this, round = std::move(round), range] {
    try {
      return compute(round, range);
    } catch (const std::exception& error) {
      return Answer{.trouble = error.what()};
    }
  });
}

std::optional<LocalExecutor::Answer> LocalExecutor::answer(Duration timeout) {
  if (answer_.wait_for(timeout) != std::future_status::ready) return std::nullopt;
  return answer_.get();
}

void LocalExecutor::load() {
  const auto needs = compiled_.needs_for(find_cpu().tags);
  if (!needs) throw Error("it is too old for models");
  const VariantFiles files = compiled_.build(*needs).files;
  for (const char* name : {"shape", "code", "data"}) {
    send_string(socket_.get(), files.at(name).string());
  }
  hear();
}

LocalExecutor::Answer LocalExecutor::compute(const std::shared_ptr<const std::string>& round,
                                             Range range) {
  if (!round_) load();
  const TimePoint start = Clock::now();
  send_string(socket_.get(), round == round_ ? std::string_view() : *round);
  round_ = round;
  send_string(socket_.get(), std::to_string(range.begin));
  send_string(socket_.get(), std::to_string(range.end));
  return {.reply = hear(), .seconds = in_seconds(Clock::now() - start)};
}

std::string LocalExecutor::hear() {
  if (auto said = receive_string(socket_.get())) return std::move(*said);
  std::string printed = printed_.text();
  printed.erase(printed.find_last_not_of('\n') + 1);
  throw Error("{}", printed.empty() ? "its process ended" : printed);
}

}  // namespace dicemill

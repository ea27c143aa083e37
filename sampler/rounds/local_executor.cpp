#include "sampler/rounds/local_executor.hpp"

#include <poll.h>

#include "common/base/error.hpp"
#include "kernels/cpu/local_service.hpp"

namespace dicemill {

LocalExecutor::LocalExecutor(const fs::path& program, unsigned threads)
    : LocalExecutor(program, threads, SocketPair()) {}

LocalExecutor::LocalExecutor(const fs::path& program, unsigned threads, SocketPair sockets)
    : socket_(std::move(sockets.ours)),
      child_({.arguments = {program.string(), "local-executor"},
              .descriptors = {sockets.theirs.get(), -1, printed_.descriptor()},
              .outlives_thread = true}) {
  send_strings(socket_.get(), {std::to_string(threads)});
}

void LocalExecutor::load(const VariantFiles& files) {
  send_strings(socket_.get(), {"load", files.at("shape").native(), files.at("code").native(),
                               files.at("data").native()});
  receive();
  has_model_ = true;
}

std::optional<std::string> LocalExecutor::compute(
    std::string_view round, Range range, std::optional<std::chrono::milliseconds> patience) {
  send_strings(socket_.get(),
               {"run", round, std::to_string(range.begin), std::to_string(range.end)});
  pollfd answer{socket_.get(), POLLIN, 0};
  if (patience && TEMP_FAILURE_RETRY(poll(&answer, 1, static_cast<int>(patience->count()))) == 0)
    return std::nullopt;
  return receive();
}

std::string LocalExecutor::receive() {
  if (auto said = receive_string(socket_.get())) return std::move(*said);
  std::string printed = printed_.text();
  printed.erase(printed.find_last_not_of('\n') + 1);
  throw Error("{}", printed.empty() ? "its process ended" : printed);
}

}  // namespace dicemill

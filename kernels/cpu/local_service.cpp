#include "kernels/cpu/local_service.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "kernels/device.hpp"
#include "kernels/runner.hpp"

namespace dicemill {
namespace {

bool receive_exactly(int socket, char* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const auto count = TEMP_FAILURE_RETRY(read(socket, bytes + done, size - done));
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace

void send_strings(int socket, std::initializer_list<std::string_view> strings) {
  std::string all;
  for (const std::string_view bytes : strings) {
    const auto size = static_cast<std::uint32_t>(bytes.size());
    all.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
  }
  for (std::string_view rest = all; !rest.empty();) {
    const auto count = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count < 0) return;
    rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::optional<std::string> receive_string(int socket) {
  std::uint32_t size = 0;
  if (!receive_exactly(socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string bytes(size, '\0');
  if (!receive_exactly(socket, bytes.data(), size)) return std::nullopt;
  return bytes;
}

void serve_locally(int socket) {
  const auto next = [socket] {
    auto said = receive_string(socket);
    if (!said) _exit(0);  // no destructor runs: a model may have damaged this process
    return std::move(*said);
  };
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  const auto threads = static_cast<unsigned>(std::stoul(next()));
  std::unique_ptr<Runner> runner;
  while (true) {
    if (next() == "load") {
      VariantFiles files;
      for (const char* name : {"shape", "code", "data"}) files[name] = next();
      runner = load_runner("cpu", threads != 0 ? threads : available_cores(), files);
      send_strings(socket, {""});
      continue;
    }
    if (const std::string round = next(); !round.empty()) runner->set_batch(round);
    const Range range{std::stoull(next()), std::stoull(next())};
    send_strings(socket, {runner->run(range).result});
  }
}

}  // namespace dicemill

#include "kernels/compiler/clang.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <regex>
#include <sstream>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

std::string variable_or(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

std::string default_clang = "clang";

std::string clang_program() { return variable_or("DICEMILL_CLANG", default_clang.c_str()); }

Words clang_command() {
  if (!is_clang_in_zig()) return {clang_program()};
  // Zig keeps clang's own headers, such as stdint.h, where that would not look.
  return {clang_program(), "clang", "-resource-dir",
          fs::path(clang_program()).parent_path() / "lib"};
}

/// Changes when the file is written or replaced. Empty if there is no such file.
std::string file_stamp(const fs::path& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0) return "";
  return fmt::format("{} {} {}.{}\n", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

}  // namespace

void set_default_clang(std::string program) { default_clang = std::move(program); }

bool is_clang_in_zig() { return fs::path(clang_program()).filename() == "zig"; }

std::string clang_identity() {
  const std::string program = clang_program();
  // Clang reads more flags from this variable.
  std::string identity = fmt::format("{}\n{}\n", program, variable_or("CCC_OVERRIDE_OPTIONS", ""));
  const bool is_path = program.find('/') != std::string::npos;
  if (is_path) identity += file_stamp(program);
  // The program may be a wrapper, such as ccache, that runs the next clang on the PATH.
  std::istringstream folders(variable_or("PATH", "/bin:/usr/bin") + ":");
  for (std::string folder; std::getline(folders, folder, ':');) {
    identity += file_stamp(fs::path(folder) / (is_path ? "clang" : program));
  }
  return identity;
}

Clang::Clang(const Words& arguments, int side, int output) {
  const Words plain_messages = {"-fno-color-diagnostics", "-fno-caret-diagnostics",
                                "-fno-crash-diagnostics", "-ferror-limit=1"};
  start(clang_command() + plain_messages + arguments, side, output);
}

Clang::Clang(Lld, const Words& arguments, int side) {
  start(Words{clang_program(), "ld.lld"} + arguments, side, -1);
}

void Clang::start(Words command, int side, int output) {
  SocketPair input;
  input_ = std::move(input.ours);
  try {
    child_.emplace(
        Command{.arguments = std::move(command),
                .descriptors = {input.theirs.get(), output < 0 ? output_.descriptor() : output,
                                messages_.descriptor(), side}});
  } catch (const Error& error) {
    throw Error("{}; models are compiled with clang and lld: sudo apt install clang lld",
                error.what());
  }
}

Clang& Clang::feed(std::string_view input) {
  while (!input.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(input_.get(), input.data(), input.size(), MSG_NOSIGNAL));
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET)) break;  // `finish` will tell why
    if (count < 0) throw_errno("write to clang");
    input.remove_prefix(static_cast<std::size_t>(count));
  }
  // Closing would not end the input while a forked process still has a copy of the descriptor.
  shutdown(input_.get(), SHUT_WR);
  return *this;
}

std::optional<std::string> Clang::finish() {
  feed({});
  const Exit exit = child_->wait();
  if (exit.succeeded()) return std::nullopt;
  const std::string messages = messages_.text();
  // That says nothing about the model, so no cache may remember it.
  if (exit.status == Exit::unknown) {
    throw Error(
        "clang ended with {}; leave SIGCHLD at its default, and wait only for your own children",
        exit.describe());
  }
  if (exit.signal == SIGKILL || exit.signal == SIGTERM) {
    throw Error("clang ended with {}, perhaps for lack of memory; try again", exit.describe());
  }
  return messages.empty() ? "clang ended with " + exit.describe() : messages;
}

void Clang::finish_or_throw() {
  const auto messages = finish();
  if (!messages) return;
  if (messages->find("invalid linker name") != std::string::npos) {
    throw CompileError("clang cannot find lld, which links models: sudo apt install lld");
  }
  if (std::regex_search(messages->substr(0, 2000), std::regex(R"(undefined symbol: __\w+ti)"))) {
    throw InputError(
        "models cannot divide an __int128, or mix it with doubles; use 64-bit integers");
  }
  throw CompileError("clang failed on the model:\n{:.2000}", *messages);
}

}  // namespace dicemill

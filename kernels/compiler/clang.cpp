#include "kernels/compiler/clang.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <regex>

#include "common/base/error.hpp"

namespace dicemill {

Clang::Clang(std::vector<std::string> arguments, std::string_view input,
             std::string_view side_input) {
  const char* chosen = std::getenv("DICEMILL_CLANG");
  arguments.insert(arguments.begin(),
                   {chosen == nullptr ? "clang" : chosen, "-fno-color-diagnostics",
                    "-fno-caret-diagnostics", "-fno-crash-diagnostics", "-ferror-limit=1"});
  const Capture standard_input;
  const Capture side;
  write_all(standard_input.descriptor(), input);
  write_all(side.descriptor(), side_input);
  lseek(standard_input.descriptor(), 0, SEEK_SET);
  try {
    child_.emplace(Command{.arguments = std::move(arguments),
                           .descriptors = {standard_input.descriptor(), output_.descriptor(),
                                           messages_.descriptor(), side.descriptor()}});
  } catch (const Error& error) {
    throw Error("{}; models are compiled with clang and lld: sudo apt install clang lld",
                error.what());
  }
}

std::optional<std::string> Clang::finish() {
  const Exit exit = child_->wait();
  if (exit.succeeded()) return std::nullopt;
  const std::string messages = messages_.text();
  // That says nothing about the model, so no cache may remember it.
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

#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

// The process behind a LocalExecutor. The two speak in strings, each after its length. The process
// gets a number of threads, and then any number of these requests:
//   "load", and the paths of the shape, the code and the data; it answers with an empty string
//   "run", a round (empty: the same as before) and the two ends of a range in decimal; it answers
//   with the reply

namespace dicemill {

/// Serves this socket until it is closed, and then ends the process.
[[noreturn]] void serve_locally(int socket);

/// If the other end is gone, reading will tell.
void send_strings(int socket, std::initializer_list<std::string_view> strings);
/// Nothing at the end of the stream.
std::optional<std::string> receive_string(int socket);

}  // namespace dicemill

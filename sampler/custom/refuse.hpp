#pragma once

#include <fmt/format.h>

#include <utility>

#include "dicemill/boxes.hpp"

namespace dicemill {

template <typename... Args>
[[noreturn]] void refuse_request(fmt::format_string<Args...> cause, Args&&... args) {
  throw BadRequest(fmt::format(cause, std::forward<Args>(args)...));
}

}  // namespace dicemill

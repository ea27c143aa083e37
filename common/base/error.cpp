#include "common/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace dicemill {

void throw_errno(std::string_view action) {
  throw Error("cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace dicemill

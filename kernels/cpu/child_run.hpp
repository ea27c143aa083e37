#pragma once

#include <cstddef>
#include <functional>
#include <memory>

// A submitter runs a user's model only in a child process, which the model may crash.

namespace dicemill {

/// Runs `work` in a copy of this process, with every signal blocked, and tells whether it got to
/// its end. Other threads may hold locks, so the work must take none.
bool finishes_in_child(const std::function<void()>& work);

std::shared_ptr<void> map_shared_memory(std::size_t size);

/// All zeros at first. The parent sees what a child writes there.
template <typename Plain>
std::shared_ptr<Plain> in_shared_memory() {
  return std::static_pointer_cast<Plain>(map_shared_memory(sizeof(Plain)));
}

}  // namespace dicemill

#include "api/map/window.hpp"

namespace dicemill {
namespace {

constexpr std::size_t lines_in_window = 32768;
constexpr std::size_t input_in_window = 16U << 20U;

}  // namespace

bool LineWindow::has_room() const {
  return entries_.size() < lines_in_window && bytes_ < input_in_window;
}

void LineWindow::add(Entry entry) {
  const std::uint64_t number = entry.line.number;
  bytes_ += entry.bytes;
  if (!entry.is_finished) unsent_.insert(number);
  entries_.emplace(number, std::move(entry));
}

void LineWindow::pop_front() {
  bytes_ -= front().bytes;
  unsent_.erase(front().line.number);
  entries_.erase(entries_.begin());
}

}  // namespace dicemill

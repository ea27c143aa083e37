#pragma once

#include <map>
#include <set>

#include "programs/map_format.hpp"

namespace dicemill {

/// The lines that are read and not yet written out. It takes only so many.
class LineWindow {
 public:
  struct Entry {
    MapLine line;
    /// What it takes to send.
    std::size_t bytes = 0;
    /// In earlier runs, whose row in the job log is to be replaced.
    std::uint64_t logged_tries = 0;
    std::uint64_t tries = 0;
    /// Its result is in the spool.
    bool is_finished = false;
  };

  /// Whether there is room for another batch of lines.
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] Entry& front() { return entries_.begin()->second; }
  [[nodiscard]] Entry& at(std::uint64_t number) { return entries_.at(number); }
  void add(Entry entry);
  void pop_front();

  /// The lines that are neither finished nor with the farm.
  [[nodiscard]] const std::set<std::uint64_t>& unsent() const { return unsent_; }
  void mark_sent(std::uint64_t number) { unsent_.erase(number); }

 private:
  std::map<std::uint64_t, Entry> entries_;
  std::set<std::uint64_t> unsent_;
  std::size_t bytes_ = 0;
};

}  // namespace dicemill

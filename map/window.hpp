#pragma once

#include <deque>
#include <optional>

#include "base/files.hpp"
#include "programs/map_format.hpp"

namespace dicemill {

/// The lines that are read and not yet written out, in order. Its memory is bounded: it takes only
/// so many, and large outputs wait for their turn on disk.
class LineWindow {
 public:
  struct Finished {
    MapLine line;
    MapOutput output;
    std::uint64_t tries = 0;
    std::string worker;
  };

  /// Whether there is room for another batch of lines.
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// Each line has the number after the last.
  void add(MapLine line);
  [[nodiscard]] const MapLine& line(std::uint64_t number) { return entry(number).line; }
  /// Counts a try of this line, and returns how many it has had.
  std::uint64_t count_try(std::uint64_t number) { return ++entry(number).tries; }
  void finish(std::uint64_t number, const MapOutput& output, const std::string& worker);
  /// The first line, if it is finished.
  std::optional<Finished> take();

 private:
  struct Entry {
    MapLine line;
    std::uint64_t tries = 0;
    bool is_finished = false;
    std::string worker;
    /// Packed. Empty if it is on disk.
    std::string output;
  };

  Entry& entry(std::uint64_t number) { return entries_.at(number - entries_.front().line.number); }

  std::deque<Entry> entries_;
  std::size_t input_bytes_ = 0;
  std::size_t output_bytes_ = 0;
  TemporaryDirectory overflow_;
};

}  // namespace dicemill

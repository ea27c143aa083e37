#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace dicemill::top {

struct Size {
  int columns = 0;
  int rows = 0;
};

enum class Pane : std::uint8_t { hosts, jobs, events };
inline constexpr std::array all_panes = {Pane::hosts, Pane::jobs, Pane::events};

enum class HostOrder : std::uint8_t { name, farm, foreign, memory, rate, state };
enum class JobOrder : std::uint8_t { id, name, progress, rate, state };

struct Key {
  enum class Kind : std::uint8_t {
    letter,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    next_pane,
    previous_pane,
    enter,
    escape,
    erase,
    other
  };
  Kind kind = Kind::other;
  /// Of a letter, in the locale's encoding.
  std::string text;
};

struct PaneView {
  /// The first row shown. Laying out brings it within bounds, and `shift` too.
  int first = 0;
  /// How far the last column's text is moved to the left.
  int shift = 0;
  /// How many rows the last layout had room for.
  int page = 1;
  bool reversed = false;
};

/// What the user has chosen to see.
struct View {
  Pane focus = Pane::hosts;
  std::array<PaneView, all_panes.size()> panes;
  HostOrder host_order = HostOrder::name;
  JobOrder job_order = JobOrder::id;
  bool zoomed = false;
  bool shows_devices = false;
  bool shows_help = false;
  std::string filter;
  bool is_typing = false;
  bool wants_to_quit = false;

  PaneView& of(Pane pane) { return panes.at(static_cast<std::size_t>(pane)); }
  [[nodiscard]] const PaneView& of(Pane pane) const {
    return panes.at(static_cast<std::size_t>(pane));
  }

  void press(const Key& key);
};

}  // namespace dicemill::top

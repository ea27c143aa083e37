#include "cli/top/view.hpp"

#include <algorithm>
#include <limits>

namespace dicemill::top {
namespace {

using Kind = Key::Kind;

constexpr int shift_step = 8;
constexpr int past_the_end = std::numeric_limits<int>::max() / 2;

template <typename Choice>
Choice cycled(Choice choice, Choice last, int step) {
  const int count = static_cast<int>(last) + 1;
  return static_cast<Choice>((static_cast<int>(choice) + step + count) % count);
}

void sort_by_next(View& view, int step) {
  if (view.focus == Pane::events) return;
  if (view.focus == Pane::hosts) view.host_order = cycled(view.host_order, HostOrder::state, step);
  if (view.focus == Pane::jobs) view.job_order = cycled(view.job_order, JobOrder::state, step);
  view.of(view.focus).first = 0;
  view.of(view.focus).reversed = false;
}

void erase_last_letter(std::string& text) {
  while (!text.empty() && (static_cast<unsigned char>(text.back()) & 0xc0U) == 0x80U) {
    text.pop_back();
  }
  if (!text.empty()) text.pop_back();
}

// Returns false for a key that has nothing to do with typing.
bool type_filter(View& view, const Key& key) {
  switch (key.kind) {
    case Kind::letter:
      view.filter += key.text;
      break;
    case Kind::erase:
      erase_last_letter(view.filter);
      break;
    case Kind::escape:
      view.filter.clear();
      [[fallthrough]];
    case Kind::enter:
      view.is_typing = false;
      break;
    default:
      return false;
  }
  for (PaneView& pane : view.panes) pane.first = 0;
  return true;
}

void press_letter(View& view, char letter) {
  PaneView& pane = view.of(view.focus);
  switch (letter) {
    case 'q':
    case 'Q':
      view.wants_to_quit = true;
      break;
    case 's':
      sort_by_next(view, 1);
      break;
    case 'S':
      sort_by_next(view, -1);
      break;
    case 'r':
      pane.reversed = !pane.reversed;
      pane.first = 0;
      break;
    case 'd':
      view.shows_devices = !view.shows_devices;
      break;
    case 'z':
      view.zoomed = !view.zoomed;
      break;
    case '/':
      view.is_typing = true;
      break;
    case '?':
    case 'h':
      view.shows_help = true;
      break;
    case 'k':
      view.press({Kind::up});
      break;
    case 'j':
      view.press({Kind::down});
      break;
    case ' ':
      view.press({Kind::page_down});
      break;
    case 'g':
      view.press({Kind::home});
      break;
    case 'G':
      view.press({Kind::end});
      break;
    default:
      break;
  }
}

}  // namespace

void View::press(const Key& key) {
  if (key.kind == Kind::other) return;
  if (shows_help) {
    shows_help = false;
    wants_to_quit = key.text == "q";
    return;
  }
  if (is_typing && type_filter(*this, key)) return;
  PaneView& pane = of(focus);
  switch (key.kind) {
    case Kind::letter:
      press_letter(*this, key.text.front());
      break;
    case Kind::up:
      pane.first = std::max(0, pane.first - 1);
      break;
    case Kind::down:
      ++pane.first;
      break;
    case Kind::page_up:
      pane.first = std::max(0, pane.first - pane.page);
      break;
    case Kind::page_down:
      pane.first += pane.page;
      break;
    case Kind::home:
      pane.first = pane.shift = 0;
      break;
    case Kind::end:
      pane.first = past_the_end;
      break;
    case Kind::left:
      pane.shift = std::max(0, pane.shift - shift_step);
      break;
    case Kind::right:
      pane.shift += shift_step;
      break;
    case Kind::next_pane:
      focus = cycled(focus, Pane::events, 1);
      break;
    case Kind::previous_pane:
      focus = cycled(focus, Pane::events, -1);
      break;
    case Kind::escape:
      filter.clear();
      zoomed = false;
      break;
    default:
      break;
  }
}

}  // namespace dicemill::top

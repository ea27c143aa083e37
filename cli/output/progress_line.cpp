#include "cli/output/progress_line.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "common/base/text.hpp"

namespace dicemill {
namespace {

constexpr double redraw_seconds = 0.25;

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

// Unlike fmt, stdio does not throw when nobody reads, which is no reason to end a run.
void print(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

ProgressLine::ProgressLine()
    : is_terminal_(can_redraw()), next_seconds_(is_terminal_ ? redraw_seconds : 2) {}

void ProgressLine::update(const Progress& progress) {
  update(progress.seconds, [&] { return describe(progress); });
}

void ProgressLine::update(double seconds, const std::function<std::string()>& text) {
  if (seconds < next_seconds_) return;
  // A log gets fewer lines as the run goes on.
  next_seconds_ = seconds + (is_terminal_ ? redraw_seconds : std::clamp(seconds / 2, 2.0, 300.0));
  print(is_terminal_ ? fmt::format("\r{:.{}}\x1b[K", text(), terminal_columns() - 1)
                     : text() + "\n");
  is_drawn_ = is_terminal_;
}

void ProgressLine::say(const std::string& text) {
  erase();
  print(printable(text, true) + "\n");
}

void ProgressLine::erase() {
  if (std::exchange(is_drawn_, false)) print("\r\x1b[K");
}

}  // namespace dicemill

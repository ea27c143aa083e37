#include "cli/top/terminal.hpp"

#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <cwchar>
#include <cwctype>

#include "common/base/error.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace dicemill::top {
namespace {

constexpr const char* alternatives =
    "`dicemill status` prints the farm once, and `dicemill watch` follows it as JSON lines";

std::string_view variable_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct Look {
  attr_t attributes = A_NORMAL;
  /// Also the number of its colour pair. Black stands for the terminal's own.
  short colour = COLOR_BLACK;
};

Look look_of(Style style) {
  switch (style) {
    case Style::plain:
      break;
    case Style::faint:
      return {A_DIM};
    case Style::strong:
      return {A_BOLD};
    case Style::focus:
      return {A_REVERSE};
    case Style::farm:
      return {A_NORMAL, COLOR_GREEN};
    case Style::foreign:
      return {A_NORMAL, COLOR_CYAN};
    case Style::warning:
      return {A_NORMAL, COLOR_YELLOW};
    case Style::bad:
      return {A_BOLD, COLOR_RED};
    case Style::alarm:
      return {A_BOLD | A_REVERSE, COLOR_RED};
  }
  return {};
}

Key::Kind function_key(wint_t code) {
  switch (code) {
    case KEY_UP:
      return Key::Kind::up;
    case KEY_DOWN:
      return Key::Kind::down;
    case KEY_LEFT:
      return Key::Kind::left;
    case KEY_RIGHT:
      return Key::Kind::right;
    case KEY_PPAGE:
      return Key::Kind::page_up;
    case KEY_NPAGE:
      return Key::Kind::page_down;
    case KEY_HOME:
      return Key::Kind::home;
    case KEY_END:
      return Key::Kind::end;
    case KEY_BTAB:
      return Key::Kind::previous_pane;
    case KEY_ENTER:
      return Key::Kind::enter;
    case KEY_BACKSPACE:
      return Key::Kind::erase;
    default:
      return Key::Kind::other;
  }
}

Key typed_key(wint_t code) {
  if (code == '\t') return {Key::Kind::next_pane};
  if (code == '\n') return {Key::Kind::enter};
  if (code == '\x1b') return {Key::Kind::escape};
  if (code == '\b' || code == '\x7f') return {Key::Kind::erase};
  if (std::iswprint(code) == 0) return {};
  std::string text(MB_LEN_MAX, '\0');
  std::mbstate_t state{};
  text.resize(std::wcrtomb(text.data(), static_cast<wchar_t>(code), &state));
  return {Key::Kind::letter, text};
}

}  // namespace

void Terminal::require() {
  if (isatty(STDOUT_FILENO) != 0 && isatty(STDIN_FILENO) != 0) return;
  throw InputError("top needs a terminal, and its {} is none (over ssh, use `ssh -t`); {}",
                   isatty(STDOUT_FILENO) != 0 ? "input" : "output", alternatives);
}

Terminal::Terminal() : screen_(newterm(nullptr, stdout, stdin)) {
  if (screen_ == nullptr || tigetstr("cup") == nullptr) {
    if (screen_ != nullptr) endwin();
    throw InputError("cannot draw on a terminal of the type '{}'; try TERM=xterm, or else {}",
                     variable_text("TERM"), alternatives);
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(50);
  has_colours_ = variable_text("NO_COLOR").empty() && has_colors() && start_color() == OK &&
                 use_default_colors() == OK;
  for (short colour = COLOR_RED; has_colours_ && colour <= COLOR_WHITE; ++colour) {
    init_pair(colour, colour, -1);
  }
}

Terminal::~Terminal() {
  endwin();
  delscreen(static_cast<SCREEN*>(screen_));
}

Size Terminal::size() const { return {getmaxx(stdscr), getmaxy(stdscr)}; }

std::optional<Key> Terminal::next_key() {
  wint_t code = 0;
  const int kind = get_wch(&code);
  if (kind == KEY_CODE_YES) return Key{function_key(code)};
  if (kind == OK && code == '\f') clearok(curscr, true);  // Ctrl-L
  if (kind == OK) return typed_key(code);
  if (isatty(STDIN_FILENO) == 0) throw Error("the terminal has gone");
  return std::nullopt;
}

void Terminal::draw(const std::vector<Line>& lines) {
  werase(stdscr);
  for (int row = 0; const Line& line : lines) {
    wmove(stdscr, row++, 0);
    for (const Line::Letter& letter : line.letters()) {
      const Look look = look_of(letter.style);
      attr_set(look.attributes, has_colours_ ? look.colour : short{0}, nullptr);
      addnwstr(&letter.code, 1);
    }
  }
  wrefresh(stdscr);
}

}  // namespace dicemill::top

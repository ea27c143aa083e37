#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace dicemill {

/// The names under which our own text appears among the preprocessor's files.
inline constexpr std::string_view library_file = "<library>";
inline constexpr std::string_view job_part_file = "<job>";
inline constexpr std::string_view expression_file = "<expression>";

/// A line of a file that the preprocessor read.
struct Origin {
  std::string file;
  int line = 0;
};

/// A place in a flat source; both count from 1.
struct Position {
  int line = 0;
  int column = 0;
  bool operator<(const Position& other) const {
    return line != other.line ? line < other.line : column < other.column;
  }
};

/// Changes to make while rewriting.
struct Edits {
  /// Our functions that the model calls, as opposed to its own of the same name.
  std::set<std::string, std::less<>> library_names;
  /// Declarations that start here go to OpenCL's constant memory.
  std::set<Position> constants;
  /// Declarations that start here lose their `static`.
  std::set<Position> local_statics;
  /// Declarations that start here become `extern`, since constant memory needs an initialiser.
  std::set<Position> unused;
  /// Text that goes, as it is, before the token that starts here.
  std::map<Position, std::string> insertions;
};

/// A preprocessed model. Its line markers are taken out, so that clang speaks of this text's own
/// lines; so are its pragmas, some of which would change the arithmetic.
class FlatSource {
 public:
  explicit FlatSource(std::string_view preprocessed);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Origin origin(int line) const;
  /// The files that the preprocessor opened, and whether each is a system header.
  [[nodiscard]] const std::map<std::string, bool>& included() const { return included_; }

  /// The same lines, as C that can stand beside ours or in OpenCL: our functions and each
  /// __dm_NAME become dm_NAME, and the model's names u_NAME, so that none can clash with anything.
  [[nodiscard]] std::string rewritten(const Edits& edits) const;

 private:
  struct Line {
    std::string text;
    std::size_t file = 0;
    int number = 0;
  };
  std::vector<std::string> files_;
  std::map<std::string, bool> included_;
  std::vector<Line> lines_;
};

}  // namespace dicemill

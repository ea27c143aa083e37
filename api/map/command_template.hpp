#pragma once

#include <memory>
#include <optional>

#include "programs/map_format.hpp"

namespace dicemill {

/// A command and its --collect globs, with GNU parallel's placeholders; docs/guide/map.md has the
/// rules.
class CommandTemplate {
 public:
  using Words = std::vector<std::string>;

  /// Throws an InputError if `separator` is no pattern that can split a line into columns.
  CommandTemplate(const Words& command, Words globs, const std::optional<std::string>& separator);

  [[nodiscard]] Words arguments(const MapLine& line) const;
  /// In these, the line's text stands for itself alone.
  [[nodiscard]] Words globs(const MapLine& line, std::size_t index) const;
  [[nodiscard]] Words globs(const MapLine& line) const;
  /// As the user wrote them.
  [[nodiscard]] const Words& raw_globs() const { return raw_globs_; }
  [[nodiscard]] bool program_varies() const;

  /// What a worker gets for this line.
  [[nodiscard]] std::string input(const MapLine& line) const;

 private:
  enum class Part : std::uint8_t { text, number, whole, no_extension, base, folder, stem };
  struct Piece {
    Part part = Part::text;
    /// As it was written.
    std::string text;
    /// From 1, or from -1 at the end. 0: all.
    int column = 0;
  };
  using Pieces = std::vector<Piece>;
  class Separator;

  static std::optional<Piece> placeholder_at(std::string_view rest);
  static Pieces parse(std::string_view word);
  static std::string part_of(std::string text, Part part);
  [[nodiscard]] bool means_first_column() const;
  void fill(const Pieces& word, const MapLine& line, bool is_glob, Words& filled) const;

  Words raw_globs_;
  std::vector<Pieces> command_;
  std::vector<Pieces> globs_;
  std::shared_ptr<const Separator> separator_;
};

}  // namespace dicemill

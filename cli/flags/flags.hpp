#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dicemill {

/// One command's flags. Each declaration returns the place where `parse` puts what the user typed,
/// which lives as long as this object. It hides CLI11, which is slow to compile.
class Flags {
 public:
  enum class Kind : std::uint8_t { flag, option, repeatable };

  Flags(const std::string& command, const std::string& summary);
  Flags(const Flags&) = delete;
  Flags& operator=(const Flags&) = delete;
  ~Flags();

  /// `name` is spelled as the user types it: "--json". An empty `help` hides the flag.
  const bool& flag(const std::string& name, const std::string& help);
  /// `value` stands for the value in the help: "FILE". An empty `help` hides the option.
  const std::optional<std::string>& option(const std::string& name, const std::string& value,
                                           const std::string& help);
  const std::vector<std::string>& repeatable(const std::string& name, const std::string& value,
                                             const std::string& help);
  /// Must be given, and may start with one minus sign.
  const std::string& positional(const std::string& name, const std::string& help);
  const std::optional<std::string>& optional_positional(const std::string& name,
                                                        const std::string& help);
  /// All that follows `--`, or the first word that is no flag, exactly as it was typed.
  const std::vector<std::string>& command_words(const std::string& name, const std::string& help);
  /// Any number of them, after all others.
  const std::vector<std::string>& positionals(const std::string& name, const std::string& help);

  /// Returns false if all that the user wanted was the help, which it prints. Throws an InputError.
  bool parse(const std::vector<std::string>& arguments);

  /// Whether `parse` saw this flag, even if it then threw.
  [[nodiscard]] bool saw(const std::string& name) const;

  /// Of the flags that were declared, by name.
  [[nodiscard]] std::map<std::string, Kind> kinds() const;
  /// After `parse`, gives a flag these values unless it was typed. A plain flag takes "true".
  void supply(const std::string& name, const std::vector<std::string>& values);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace dicemill

#include "kernels/compiler/flat_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>

#include "kernels/compiler/tokens.hpp"

namespace dicemill {
namespace {

const std::set<std::string_view> keywords = {
    "_Alignas", "_Alignof", "_Bool",   "_Generic", "_Noreturn", "_Static_assert",
    "auto",     "break",    "case",    "char",     "const",     "continue",
    "default",  "do",       "double",  "else",     "enum",      "extern",
    "float",    "for",      "goto",    "if",       "int",       "long",
    "restrict", "return",   "short",   "signed",   "sizeof",    "static",
    "struct",   "switch",   "typedef", "union",    "unsigned",  "void",
    "volatile", "while"};

/// The file's name in a line marker, which spells unusual bytes as C escapes.
std::string unescaped(std::string_view quoted) {
  std::string name;
  for (std::size_t i = 1; i < quoted.size() && quoted[i] != '"'; ++i) {
    if (quoted[i] == '\\' && std::isdigit(static_cast<unsigned char>(quoted[++i])) != 0) {
      name += static_cast<char>(std::stoi(std::string(quoted.substr(i, 3)), nullptr, 8));
      i += 2;
    } else {
      name += quoted[i];
    }
  }
  return name;
}

/// Rewrites a stream of tokens.
class Rewriter {
 public:
  explicit Rewriter(const Edits& edits) : edits_(edits) {}

  void add(std::string_view token, Position position, std::string& out) {
    if (std::isspace(static_cast<unsigned char>(token[0])) != 0) {
      out += token;
      return;
    }
    if (const auto found = edits_.insertions.find(position); found != edits_.insertions.end()) {
      out += found->second;
    }
    if (edits_.unused.contains(position) && token != "extern") {
      out += "extern ";
      drops_static_ = true;
    }
    if (edits_.constants.contains(position)) out += "__constant ";
    if (edits_.local_statics.contains(position)) drops_static_ = true;
    if (token == ";") drops_static_ = false;
    if (!keywords.contains(token)) saw_long_ = false;
    out += translated(token);
  }

 private:
  std::string translated(std::string_view token) {
    if (token == "__attribute__" || attribute_depth_ >= 0) return within_attribute(token);
    if (starts_number(token)) return without_long_long(token);
    if (!is_word_byte(token[0])) return std::string(token);
    // OpenCL's long has 64 bits, and C's inline would need a second definition elsewhere.
    if (token == "long" && std::exchange(saw_long_, true)) return "";
    if (token == "static" && std::exchange(drops_static_, false)) return "";
    if (token == "inline" || token == "__inline" || token == "__inline__") return "";
    if (token == "register" || token == "auto") return "";
    if (token == "typeof") return "__typeof__";
    if (token.starts_with("__dm_")) return std::string(token.substr(2));
    if (keywords.contains(token) || token.starts_with("__")) return std::string(token);
    std::string name = "u_";
    for (const char byte : token) {
      const auto code = static_cast<unsigned char>(byte);
      name += code < 0x80 && byte != '$' ? std::string(1, byte) : fmt::format("_{:02x}", code);
    }
    return name;
  }

  std::string within_attribute(std::string_view token) {
    if (token == "__attribute__") attribute_depth_ = 0;
    if (token == "(") ++attribute_depth_;
    if (token == ")" && --attribute_depth_ == 0) attribute_depth_ = -1;
    return std::string(token);
  }

  static std::string without_long_long(std::string_view token) {
    std::string number(token);
    const std::size_t suffix = std::min(number.find("LL"), number.find("ll"));
    return suffix == std::string::npos ? number : number.erase(suffix, 1);
  }

  const Edits& edits_;
  int attribute_depth_ = -1;
  bool saw_long_ = false;
  bool drops_static_ = false;
};

}  // namespace

FlatSource::FlatSource(std::string_view preprocessed) : files_{""} {
  std::istringstream stream{std::string(preprocessed)};
  int number = 1;
  for (std::string text; std::getline(stream, text);) {
    if (text.starts_with("# ")) {
      number = std::stoi(text.substr(2));
      files_.push_back(unescaped(std::string_view(text).substr(text.find('"'))));
      // The first marker names the main file; flag 1 opens another, and 3 is for system headers.
      const std::string flags = text.substr(text.rfind('"') + 1);
      if (included_.empty() || flags.starts_with(" 1")) {
        included_.emplace(files_.back(), flags.find('3') != std::string::npos);
      }
      continue;
    }
    const std::size_t start = text.find_first_not_of(" \t");
    if (start != std::string::npos && text[start] == '#') text.clear();
    lines_.push_back({std::move(text), files_.size() - 1, number++});
  }
}

std::string FlatSource::text() const {
  std::string text;
  for (const Line& line : lines_) text.append(line.text).append("\n");
  return text;
}

Origin FlatSource::origin(int line) const {
  const Line& found = lines_.at(std::clamp<std::size_t>(line, 1, lines_.size()) - 1);
  return {files_[found.file], found.number};
}

std::string FlatSource::rewritten(const Edits& edits) const {
  // As macros, these also reach the code after the model, where an output may be named `floor`.
  std::string out;
  for (const std::string& name : edits.library_names) {
    out += fmt::format("#define u_{0} dm_{0}\n", name);
  }
  out += "#line 1\n";
  Rewriter rewriter(edits);
  Position position;
  for (const Line& line : lines_) {
    ++position.line;
    position.column = 1;
    // The library's declarations only stand in for the portable C while the model is checked.
    std::string_view rest = files_[line.file] == library_file ? std::string_view() : line.text;
    while (!rest.empty()) {
      const std::string_view token = first_token(rest);
      rewriter.add(token, position, out);
      rest.remove_prefix(token.size());
      position.column += static_cast<int>(token.size());
    }
    out += '\n';
  }
  return out;
}

}  // namespace dicemill

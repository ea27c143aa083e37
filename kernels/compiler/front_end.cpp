#include "kernels/compiler/front_end.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "common/base/error.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/diagnostics.hpp"
#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/model_cache.hpp"

namespace dicemill {
namespace {

constexpr std::size_t largest_source_bytes = 4 << 20;
/// The syntax dump of a large model can take hundreds of megabytes, and is not worth keeping.
constexpr std::size_t largest_cached_dump_bytes = 8 << 20;

// One target for everyone, so that no macro tells a model where it was submitted.
const std::vector<std::string> language = {"--target=x86_64-linux-gnu", "-std=gnu17",
                                           "-ffreestanding", "-Ulinux", "-Uunix"};

/// Warnings that are sure signs of a wrong result.
constexpr std::string_view fatal_warnings[] = {"implicit-function-declaration",
                                               "implicit-int",
                                               "uninitialized",
                                               "sometimes-uninitialized",
                                               "array-bounds",
                                               "return-type",
                                               "return-stack-address",
                                               "int-conversion",
                                               "incompatible-pointer-types",
                                               "unsequenced",
                                               "division-by-zero",
                                               "integer-overflow",
                                               "shift-count-overflow",
                                               "xor-used-as-pow",
                                               "excess-initializers"};

std::string source_line(const Model& model, const Origin& origin) {
  if (model.source.empty() || origin.file.starts_with('<')) return "";
  std::ifstream file(origin.file);
  std::string text;
  for (int line = 0; line < origin.line; ++line) {
    if (!std::getline(file, text)) return "";
  }
  const std::size_t start = std::min(text.find_first_not_of(" \t"), text.size());
  text = text.substr(start, text.find_last_not_of(" \t\r") + 1 - start);
  return text.empty() ? "" : fmt::format("\n{:>5} | {:.200}", origin.line, text);
}

[[noreturn]] void refuse(const Model& model, const Origin& origin, const std::string& text) {
  throw InputError("{}: {}{}", place_of(model, origin), text, source_line(model, origin));
}

Diagnostic error_in(const std::string& messages) {
  const auto error = first_error(messages);
  if (!error) throw Error("clang failed on the model:\n{:.2000}", messages);
  return *error;
}

/// Whether the preprocessor's output depends on this text alone: it cannot read another file, or
/// the time. The last three of these could spell the others in pieces.
bool is_self_contained(std::string_view text) {
  return std::ranges::none_of(
      std::array{"include", "import", "embed", "__", "\\", "##", "%:"},
      [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

std::vector<std::string> checking_flags() {
  std::vector<std::string> flags = language;
  flags.insert(flags.end(), {"-fsyntax-only", "-Xclang", "-ast-dump", "-undef", "-Wno-everything",
                             "-x", "c", "-"});
  for (const std::string_view name : fatal_warnings) {
    flags.push_back(fmt::format("-Werror={}", name));
  }
  flags.emplace_back("-Wno-incompatible-pointer-types-discards-qualifiers");
  return flags;
}

void check_interpolated_tables(const Model& model, const Inspection& inspection) {
  for (const Table& table : model.tables) {
    if (!inspection.called.contains("__dm_interpolate_of_" + table.name)) continue;
    for (std::size_t row = 1; row < table.rows(); ++row) {
      const double before = table.cells[(row - 1) * table.columns];
      const double here = table.cells[row * table.columns];
      if (here >= before) continue;
      refuse(model, {},
             fmt::format("interpolate needs the first column of table '{}' to rise, but {} follows "
                         "{}; sort the table by that column",
                         table.name, here, before));
    }
  }
}

/// Runs clang's preprocessor and then its syntax check, unless their output is in the cache.
class FrontEnd {
 public:
  FrontEnd(const Model& model, const SourceFiles& stored) : model_(model), stored_(stored) {}

  FlatSource preprocess() {
    OwnNames own_names;
    if (!model_.source.empty()) {
      // Without our macros first, which would garble a function that the model names `normal`.
      const auto bare = run_preprocessor(constants_for(model_));
      if (!bare.failure) own_names = find_own_names(FlatSource(bare.text).text());
    }
    const auto whole = run_preprocessor(prelude_for(model_, own_names));
    if (whole.failure) {
      const Diagnostic error = error_in(*whole.failure);
      refuse(model_, error.where, in_users_terms(model_, error.text));
    }
    return FlatSource(whole.text);
  }

  Inspection check(const FlatSource& source) {
    std::ifstream dump(syntax_dump(source));
    Inspection inspection = inspect(source, model_.bounds.size(), dump);
    if (const auto& mistake = inspection.mistake) {
      refuse(model_, mistake->line == 0 ? Origin{} : source.origin(mistake->line), mistake->text);
    }
    check_interpolated_tables(model_, inspection);
    return inspection;
  }

 private:
  struct Preprocessed {
    std::string text;
    /// Clang's messages, if it failed.
    std::optional<std::string> failure;
  };

  /// The expression, or the content of the main file.
  [[nodiscard]] std::string users_text() const {
    if (model_.source.empty()) return model_.expression;
    const auto found = stored_.find(source_key(model_.source));
    return found == stored_.end() ? read_file(model_.source, largest_source_bytes) : found->second;
  }

  [[nodiscard]] std::vector<std::string> preprocessing_flags() const {
    std::vector<std::string> flags = overlay_flags(stored_);
    flags.insert(flags.end(), language.begin(), language.end());
    flags.insert(flags.end(),
                 {"-E", "-w", "-nostdlibinc", "-isystem", portable_folder() / "include", "-include",
                  Clang::side_file, "-x", "c"});
    if (model_.source.empty()) {
      flags.emplace_back("-");
    } else if (stored_.empty()) {
      flags.push_back(fs::path(".") / model_.source);  // a name may start with a dash
    } else {
      // Clang looks for its main file on the disk, and only for includes in the overlay.
      flags.insert(flags.end(), {"-include", model_.source, "-"});
    }
    return flags;
  }

  Preprocessed run_preprocessor(const std::string& prelude) {
    const std::vector<std::string> flags = preprocessing_flags();
    const std::string text = users_text();
    const std::string input = model_.source.empty() ? source_for_expression(model_) : "";
    const std::string key = cache_key(flags, {prelude, input, text});
    const bool is_cacheable = is_self_contained(text);
    if (const auto cached = is_cacheable ? find_cached(key) : std::nullopt) {
      return {read_file(*cached)};
    }

    const Capture prelude_file;
    write_all(prelude_file.descriptor(), prelude);
    Clang clang(flags, prelude_file.descriptor());
    // A text that is new will need checking too, so that clang loads while this one runs.
    if (is_cacheable) start_checker();
    if (auto messages = clang.feed(input).finish()) return {.failure = std::move(messages)};
    if (fs::file_size(clang.output().path()) > largest_source_bytes) {
      refuse(model_, {},
             fmt::format("with its includes and macros the model is larger than the limit of {} "
                         "MiB; move its data to [tables]",
                         largest_source_bytes >> 20U));
    }
    std::string output = clang.output().text();
    // The user may have saved the file anew between our reading it and clang's.
    if (is_cacheable && users_text() == text) add_to_cache(key, output);
    return {std::move(output)};
  }

  Clang& start_checker() { return checker_ ? *checker_ : checker_.emplace(checking_flags()); }

  /// The file lasts at least as long as this object.
  fs::path syntax_dump(const FlatSource& source) {
    const std::string text = source.text();
    const std::string key = cache_key(checking_flags(), {text});
    if (auto cached = find_cached(key)) return std::move(*cached);
    Clang& clang = start_checker();
    if (const auto messages = clang.feed(text).finish()) {
      const Diagnostic error = error_in(*messages);
      refuse(model_, source.origin(error.where.line), in_users_terms(model_, error.text));
    }
    const Capture& dump = clang.output();
    if (fs::file_size(dump.path()) <= largest_cached_dump_bytes) add_to_cache(key, dump.text());
    return dump.path();
  }

  const Model& model_;
  const SourceFiles& stored_;
  std::optional<Clang> checker_;
};

}  // namespace

CheckedSource check_model(const Model& model, const SourceFiles& stored) {
  FrontEnd front_end(model, stored);
  FlatSource source = front_end.preprocess();
  SourceFiles files = stored.empty() ? read_sources(source) : stored;
  Inspection inspection = front_end.check(source);
  return {std::move(source), std::move(files), std::move(inspection)};
}

}  // namespace dicemill

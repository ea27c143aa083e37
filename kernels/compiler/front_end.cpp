#include "kernels/compiler/front_end.hpp"

#include <algorithm>
#include <fstream>

#include "common/base/error.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/diagnostics.hpp"
#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/model_cache.hpp"

namespace dicemill {
namespace {

constexpr std::size_t largest_source_bytes = 4 << 20;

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

FlatSource output_of(const Model& model, const Clang& clang) {
  if (fs::file_size(clang.output().path()) > largest_source_bytes) {
    refuse(model, {},
           fmt::format("with its includes and macros the model is larger than the limit of {} MiB; "
                       "move its data to [tables]",
                       largest_source_bytes >> 20U));
  }
  return FlatSource(clang.output().text());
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

}  // namespace

FlatSource preprocess(const Model& model, const SourceFiles& stored) {
  std::vector<std::string> arguments = overlay_flags(stored);
  arguments.insert(arguments.end(), language.begin(), language.end());
  arguments.insert(arguments.end(),
                   {"-E", "-w", "-nostdlibinc", "-isystem", portable_folder() / "include",
                    "-include", Clang::side_file, "-x", "c"});
  std::string expression;
  OwnNames own_names;
  if (model.source.empty()) {
    expression = source_for_expression(model);
    arguments.emplace_back("-");
  } else {
    if (stored.empty()) {
      read_file(model.source, largest_source_bytes);      // for its clear errors
      arguments.push_back(fs::path(".") / model.source);  // a name may start with a dash
    } else {
      // Clang looks for its main file on the disk, and only for includes in the overlay.
      arguments.insert(arguments.end(), {"-include", model.source, "-"});
    }
    // Without our macros first, which would garble a function that the model names `normal`.
    Clang bare(arguments, {}, constants_for(model));
    if (!bare.finish()) own_names = find_own_names(output_of(model, bare).text());
  }
  Clang clang(arguments, expression, prelude_for(model, own_names));
  if (const auto messages = clang.finish()) {
    const Diagnostic error = error_in(*messages);
    refuse(model, error.where, in_users_terms(model, error.text));
  }
  return output_of(model, clang);
}

Inspection check(const Model& model, const FlatSource& source) {
  std::vector<std::string> arguments = language;
  arguments.insert(arguments.end(), {"-fsyntax-only", "-Xclang", "-ast-dump", "-undef",
                                     "-Wno-everything", "-x", "c", "-"});
  for (const std::string_view name : fatal_warnings) {
    arguments.push_back(fmt::format("-Werror={}", name));
  }
  arguments.emplace_back("-Wno-incompatible-pointer-types-discards-qualifiers");
  Clang clang(arguments, source.text());
  if (const auto messages = clang.finish()) {
    const Diagnostic error = error_in(*messages);
    refuse(model, source.origin(error.where.line), in_users_terms(model, error.text));
  }

  std::ifstream dump(clang.output().path());
  Inspection inspection = inspect(source, model.bounds.size(), dump);
  if (const auto& mistake = inspection.mistake) {
    refuse(model, mistake->line == 0 ? Origin{} : source.origin(mistake->line), mistake->text);
  }
  check_interpolated_tables(model, inspection);
  return inspection;
}

}  // namespace dicemill

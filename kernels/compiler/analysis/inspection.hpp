#pragma once

#include <istream>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernels/compiler/analysis/syntax_tree.hpp"
#include "kernels/compiler/flat_source.hpp"

namespace dicemill {

/// Something to say about a line of a flat source; line 0 is the model as a whole.
struct Remark {
  int line = 0;
  std::string text;
};

/// What a model's syntax tree shows.
struct Inspection {
  /// The first of C's silent traps, or of what else no model may do.
  std::optional<Remark> mistake;
  /// The first thing that OpenCL cannot do, and that its compiler may not notice.
  std::optional<Remark> cpu_only;
  /// The model's own, in order.
  std::vector<Node> declarations;
  Edits edits;
  std::set<std::string> called;
  std::size_t library_calls = 0;
  /// The nodes in the tree of `model`, with each of its calls replaced by what it calls.
  double inlined_nodes = 0;
  bool uses_float = false;
  /// It turns a real number into a whole one.
  bool truncates = false;
  bool has_large_arrays = false;
  /// A loop whose length the compiler can hardly know, which rules out vectorising across samples.
  bool has_open_loops = false;
  /// Any loop that the user wrote.
  bool has_loops = false;
};

Inspection inspect(const FlatSource& source, std::size_t dimensions, std::istream& syntax_dump);

}  // namespace dicemill

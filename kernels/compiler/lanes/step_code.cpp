#include "kernels/compiler/lanes/step_code.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>

#include "kernels/compiler/lanes/operations.hpp"

namespace dicemill::lanes {
namespace {

/// A pass that costs more than this skips the vectors in which no lane runs.
constexpr double cost_of_skipping = 40;

/// The lanes that come to a block by one edge.
struct Arrival {
  BlockId source;
  Operand taken;
};

/// The lanes that go on to another step.
struct Exit {
  std::size_t step;
  Operand taken;
  /// What they call on the way, and its arguments.
  ValueId call = none;
  std::vector<std::string> rows = {};
};

class StepWriter {
 public:
  StepWriter(const Plan& plan, std::size_t index, unsigned width, ModuleNames& names)
      : plan_(plan),
        function_(plan.function),
        step_(plan.steps[index]),
        index_(index),
        width_(width),
        names_(names),
        name_(fmt::format("%s{}", index)),
        pass_(names, width, name_ + ".lane"),
        running_(pass_.flags_of(name_ + ".mask")),
        operations_(plan, step_.loop, pass_, running_) {}

  std::string write() && {
    for (const BlockId block : step_.blocks) write_block(block);
    leave();
    return assemble();
  }

 private:
  static Operand row_offset(std::size_t row, Type type) {
    return literal(int64, row * (is_wide(type) ? wide_row_bytes : wide_row_bytes / 2));
  }
  static const char* rows_of(Type type) { return is_wide(type) ? "%wide" : "%narrow"; }
  static Type stored_type(Type type) { return type.is_real ? type : is_wide(type) ? int64 : int32; }

  Operand load_row(ValueId id) {
    const Type type = function_.values[id].type;
    const Operand offset = row_offset(plan_.homes[id].row, type);
    const Operand stored = pass_.load_row(rows_of(type), offset, stored_type(type));
    return type == flag ? pass_.compare("slt", stored, 0) : pass_.resize(stored, type);
  }

  /// Only where `taken`, unless that is null.
  void store_row(ValueId id, const Operand& value, const Operand* taken) {
    const Type type = value.type;
    const Operand offset = row_offset(plan_.homes[id].row, type);
    const Operand stored = type == flag ? pass_.compute("sext", int32, {value})
                                        : pass_.resize(value, stored_type(type));
    if (taken == nullptr) return pass_.store_row(rows_of(type), offset, stored);
    pass_.blend_row(rows_of(type), offset, pass_.apply("and", running_, *taken), stored,
                    pass_.load_row(rows_of(type), offset, stored.type));
  }

  /// After the pass, all of which must see the old value.
  void store_slot(ValueId id, const Operand& value) {
    const std::string pointer = names_.fresh();
    const Operand stored = pass_.resize(value, int64);
    after_ +=
        fmt::format("  {0} = getelementptr i64, i64* %slots, i64 {1}\n  store {2}, i64* {0}\n",
                    pointer, plan_.homes[id].slot, pass_.typed(stored));
  }

  Operand fetch(ValueId id) {
    const Value& value = function_.values[id];
    if (value.op == Op::constant) return {value.text, value.type};
    if (value.op == Op::address) {
      const Object& object = function_.objects[value.object];
      return object.is_local ? literal(int64, frame_address + object.start)
                             : Operand{object.address, int64};
    }
    if (!plan_.loops.is_shared(id, step_.loop)) return load_row(id);
    const Operand offset = literal(int64, 8 * plan_.homes[id].slot);
    return pass_.resize(pass_.gather("%slot_bytes", offset, int64), value.type);
  }

  Operand operand(ValueId id) {
    const auto found = known_.find(id);
    return found != known_.end() ? found->second : known_[id] = fetch(id);
  }

  Operand any_of(const std::vector<Arrival>& arrivals) {
    Operand any = arrivals.front().taken;
    for (std::size_t i = 1; i < arrivals.size(); ++i) {
      any = pass_.apply("or", any, arrivals[i].taken);
    }
    return any;
  }

  Operand choose(const Value& phi, const std::vector<Arrival>& arrivals) {
    Operand chosen;
    for (const auto& [source, taken] : arrivals) {
      const auto place = std::ranges::find(phi.sources, source) - phi.sources.begin();
      const Operand given = operand(phi.operands[static_cast<std::size_t>(place)]);
      chosen = chosen.name.empty() ? given : pass_.select(taken, given, chosen);
    }
    return chosen;
  }

  void write_block(BlockId block) {
    const bool is_first = block == step_.blocks.front();
    const Operand here = is_first ? literal(flag, 1) : any_of(arrivals_.at(block));
    for (const ValueId id : function_.blocks[block].values) {
      const Value& value = function_.values[id];
      const Home& home = plan_.homes[id];
      if (value.op == Op::call) continue;
      if (value.op == Op::phi && is_first) {
        // It is in its row or slot already, but lanes that leave its loop need it in a row.
        if (home.slot != none && home.row != none) store_row(id, operand(id), &here);
        continue;
      }
      Operand result;
      if (value.op == Op::phi) {
        result = choose(value, arrivals_.at(block));
      } else {
        std::vector<Operand> operands;
        for (const ValueId each : value.operands) operands.push_back(operand(each));
        result = operations_.write(value, operands, here);
      }
      if (home.row != none) store_row(id, result, home.is_masked ? &here : nullptr);
      if (home.slot != none) store_slot(id, result);
      known_[id] = std::move(result);
    }
    if (!is_first) arrivals_.erase(block);

    if (function_.blocks[block].edges.empty()) has_ending_ = true;
    for (const auto& [condition, target] : function_.blocks[block].edges) {
      const Operand taken = condition == none ? here : pass_.apply("and", here, operand(condition));
      if (function_.blocks[target].fails) {
        operations_.fail_where(taken);
      } else {
        arrivals_[target].push_back({block, taken});
      }
    }
  }

  std::string row_argument(std::size_t row) {
    const std::string pointer = names_.fresh();
    pass_.before +=
        fmt::format("  {} = getelementptr i8, i8* %wide, i64 {}\n", pointer, row * wide_row_bytes);
    return "i8* " + pointer;
  }

  std::vector<std::string> prepare_call(ValueId id) {
    const Value& call = function_.values[id];
    std::vector<std::string> rows;
    if (call.type.bits != 0) rows.push_back(row_argument(plan_.homes[id].row));
    for (const ValueId argument : call.operands) {
      // The result of the call just before is in a row already.
      const Value& value = function_.values[argument];
      const std::vector<ValueId>& first_values = function_.blocks[step_.blocks.front()].values;
      if (!first_values.empty() && first_values.front() == argument && value.text == "freeze" &&
          function_.values[value.operands[0]].op == Op::call) {
        rows.push_back(row_argument(plan_.homes[value.operands[0]].row));
        continue;
      }
      const std::size_t row = plan_.wide_rows + arguments_++;
      pass_.store_row("%wide", row_offset(row, int64), operand(argument));
      rows.push_back(row_argument(row));
    }
    return rows;
  }

  /// What is left of `arrivals_` are the edges to other steps, or back to this one.
  void leave() {
    // One phi may be given another's value, so all are read before any is written.
    std::vector<std::tuple<ValueId, Operand, Operand>> phis;
    for (const auto& [target, arrivals] : arrivals_) {
      Exit& exit = exits_.emplace_back(Exit{plan_.step_of[target], any_of(arrivals)});
      for (const ValueId id : function_.blocks[target].values) {
        const Value& value = function_.values[id];
        if (value.op == Op::phi) phis.emplace_back(id, choose(value, arrivals), exit.taken);
      }
      const std::vector<ValueId>& values = function_.blocks[arrivals.front().source].values;
      if (values.empty() || function_.values[values.back()].op != Op::call) continue;
      exit.call = values.back();
      exit.rows = prepare_call(exit.call);
    }
    for (const auto& [id, value, taken] : phis) {
      if (plan_.homes[id].slot == none) {
        store_row(id, value, &taken);
      } else {
        store_slot(id, shared_value(id));
      }
    }
    for (std::size_t i = 0; i < exits_.size(); ++i) write_exit(i);
  }

  /// What this step gives a counter. All of its edges to the loop's head give the same.
  Operand shared_value(ValueId id) {
    const Value& phi = function_.values[id];
    const auto is_ours = [&](BlockId source) { return plan_.step_of[source] == index_; };
    const auto place = std::ranges::find_if(phi.sources, is_ours) - phi.sources.begin();
    return operand(phi.operands[static_cast<std::size_t>(place)]);
  }

  template <typename... Args>
  std::string afterwards(fmt::format_string<Args...> text, Args&&... args) {
    std::string name = names_.fresh();
    after_ += fmt::format("  {} = {}\n", name, fmt::format(text, std::forward<Args>(args)...));
    return name;
  }

  /// The running lanes for which `flags` holds, as a mask that is known after the pass.
  std::string mask_where(const Operand& flags) {
    if (!flags.is_vector)
      return afterwards("select {}, i64 {}.mask, i64 0", pass_.typed(flags), name_);
    const std::string pointer = names_.fresh();
    names_.variables += fmt::format("  {} = alloca i64\n", pointer);
    pass_.before += fmt::format("  store i64 0, i64* {}\n", pointer);
    pass_.add_to_mask(pointer, flags);
    return afterwards("and i64 {}, {}.mask", afterwards("load i64, i64* {}", pointer), name_);
  }

  void write_exit(std::size_t i) {
    const Exit& exit = exits_[i];
    // Every lane leaves by one way, so the last needs no flags.
    const bool is_last = i + 1 == exits_.size() && !has_ending_;
    const std::string mask = is_last ? remaining_ : mask_where(exit.taken);
    if (!is_last) remaining_ = afterwards("xor i64 {}, {}", remaining_, mask);
    const std::string waiting = afterwards("load i64, i64* %s{}.waiting", exit.step);
    after_ += fmt::format("  store i64 {}, i64* %s{}.waiting\n",
                          afterwards("or i64 {}, {}", waiting, mask), exit.step);
    if (exit.call == none) return;

    const std::string callee = "void @dm_row_" + function_.values[exit.call].text;
    const std::vector<std::string> types(exit.rows.size(), "i8*");
    names_.declarations.insert(
        fmt::format("declare hidden {}(i8*, i64, {})", callee, fmt::join(types, ", ")));
    calls_ += fmt::format(R"(  {0} = icmp eq i64 {1}, 0
  br i1 {0}, label {0}.done, label {0}.call
{2}.call:
  call {3}(i8* %lanes, i64 {1}, {4})
  br label {0}.done
{2}.done:
)",
                          fmt::format("{}.exit{}", name_, i), mask,
                          fmt::format("s{}.exit{}", index_, i), callee, fmt::join(exit.rows, ", "));
  }

  std::string assemble() {
    const std::string failed = mask_where(operations_.failures());
    const bool skips = step_.pass_cost > cost_of_skipping;
    return fmt::format(R"(  %{s}.mask = load i64, i64* %{s}.waiting
  %{s}.idle = icmp eq i64 %{s}.mask, 0
  br i1 %{s}.idle, label %{s}.end, label %{s}.before
{s}.before:
  store i64 0, i64* %{s}.waiting
{before}  br label %{s}.vector
{s}.vector:
  %{s}.lane = phi i64 [0, %{s}.before], [%{s}.later, %{s}.next]
  %{s}.rest = lshr i64 %{s}.mask, %{s}.lane
  %{s}.bits = and i64 %{s}.rest, {vector_bits}
  %{s}.empty = icmp eq i64 %{s}.bits, 0
  br i1 {skip}, label %{s}.next, label %{s}.body
{s}.body:
{body}  br label %{s}.next
{s}.next:
  %{s}.later = add nuw nsw i64 %{s}.lane, {width}
  %{s}.more = icmp ult i64 %{s}.later, %width
  br i1 %{s}.more, label %{s}.vector, label %{s}.after
{s}.after:
{after}  %{s}.fine = icmp eq i64 {failed}, 0
  br i1 %{s}.fine, label %{s}.calls, label %failed
{s}.calls:
{calls}  br label %{s}.end
{s}.end:
)",
                       fmt::arg("s", name_.substr(1)), fmt::arg("before", pass_.before),
                       fmt::arg("body", pass_.body), fmt::arg("after", after_),
                       fmt::arg("calls", calls_), fmt::arg("failed", failed),
                       fmt::arg("width", width_), fmt::arg("vector_bits", (1U << width_) - 1),
                       fmt::arg("skip", skips ? name_ + ".empty" : "false"));
  }

  const Plan& plan_;
  const Function& function_;
  const Step& step_;
  std::size_t index_;
  unsigned width_;
  ModuleNames& names_;
  std::string name_;
  Pass pass_;
  Operand running_;
  Operations operations_;

  std::map<ValueId, Operand> known_;
  std::map<BlockId, std::vector<Arrival>> arrivals_;
  std::vector<Exit> exits_;
  bool has_ending_ = false;
  std::size_t arguments_ = 0;
  /// The lanes that have not left by an earlier exit.
  std::string remaining_ = name_ + ".mask";
  std::string after_, calls_;
};

}  // namespace

std::size_t argument_rows(const Plan& plan) {
  std::size_t most = 0;
  for (const Step& step : plan.steps) {
    std::size_t count = 0;
    for (const BlockId block : step.blocks) {
      for (const ValueId id : plan.function.blocks[block].values) {
        const Value& value = plan.function.values[id];
        if (value.op == Op::call) count += value.operands.size();
      }
    }
    most = std::max(most, count);
  }
  return most;
}

std::string step_code(const Plan& plan, std::size_t step, unsigned width, ModuleNames& names) {
  return StepWriter(plan, step, width, names).write();
}

}  // namespace dicemill::lanes

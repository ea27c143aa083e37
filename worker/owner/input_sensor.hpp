#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {

/// A command that prints, as its last word, the milliseconds since the last input.
using IdleQuestion = std::vector<std::string>;

/// The commands that suit the desktop session that we are part of, best first.
std::vector<IdleQuestion> desktop_questions();

/// Notices the keyboard and the mouse: by their device files, where we may read those, and else
/// by asking the desktop. Never waits.
class InputSensor {
 public:
  InputSensor(const fs::path& root, std::vector<IdleQuestion> questions);

  /// When they were last used, as far as is known. Asks the desktop at most once in `rest`.
  std::optional<TimePoint> last_use(TimePoint now, Duration rest);

  /// Names the sources that have given readings; empty if none has.
  [[nodiscard]] std::string source() const;
  [[nodiscard]] bool is_asking() const { return asking_ != nullptr; }

 private:
  struct Asking {
    explicit Asking(const IdleQuestion& question)
        : child({.arguments = question, .descriptors = {-1, answer.descriptor(), -1}}) {}
    Capture answer;
    Child child;
  };

  void read_devices(TimePoint now);
  void ask(TimePoint now);
  void take_answer(TimePoint now);
  void give_up_question(TimePoint now);

  fs::path folder_;
  std::map<fs::path, Descriptor> devices_;
  TimePoint next_listing_;
  std::vector<IdleQuestion> questions_;
  std::size_t question_ = 0;
  std::unique_ptr<Asking> asking_;
  std::optional<TimePoint> asked_;
  TimePoint next_round_;
  std::string answered_by_;
  std::optional<TimePoint> last_use_;
};

}  // namespace dicemill

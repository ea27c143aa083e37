#include "sampler/custom/command_sampler.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "sampler/custom/conversation.hpp"
#include "sampler/custom/json_lines.hpp"

namespace dicemill {
namespace {

constexpr std::size_t longest_line = std::size_t{64} << 20U;
/// How long a program may take to end, once its input is closed.
constexpr std::chrono::seconds time_to_end{5};

std::string excerpt(std::string_view line) {
  constexpr std::size_t most = 200;
  return printable(line.substr(0, most)) + (line.size() > most ? "..." : "");
}

Conversation start(const std::vector<std::string>& command, const fs::path& folder) {
  try {
    return {command, folder};
  } catch (const Error& error) {
    throw InputError(
        "[sampler] command: {}; it is run in {}, and a program in that folder needs ./ before its "
        "name and its execute bit",
        error.what(), folder.string());
  }
}

}  // namespace

/// One run of the program.
class CommandSampler::Dialogue {
 public:
  Dialogue(const CommandSampler& sampler, Session& session)
      : sampler_(sampler),
        session_(session),
        name_(fmt::format("the sampler `{}`",
                          excerpt(fmt::format("{}", fmt::join(sampler.command_, " "))))),
        program_(start(sampler.command_, sampler.folder_)) {}

  void run() {
    program_.say(job_line(session_));
    for (bool is_over = false; !is_over;) {
      const std::string line = next_line();
      Proposal proposal = blaming(line, [&] { return parse_proposal(line); });
      is_over = proposal.is_last;
      if (is_over) let_end();  // first, since a report may end the run
      if (proposal.findings) {
        proposal.findings->samples = session_.samples_spent();
        session_.report(std::move(*proposal.findings));
      }
      if (!proposal.boxes.empty() || !proposal.points.empty()) answer(line, proposal);
    }
  }

 private:
  /// Does something with one of the program's lines, and quotes that line if it is refused.
  template <typename Action>
  std::invoke_result_t<Action> blaming(const std::string& line, const Action& action) const {
    try {
      return action();
    } catch (const BadRequest& error) {
      throw Error("{}, line {}: {}\n  {}", name_, lines_, error.what(), excerpt(line));
    }
  }

  void answer(const std::string& line, const Proposal& proposal) {
    const std::vector<Outputs> results = blaming(line, [&] {
      if (!proposal.boxes.empty()) return evaluate_boxes(session_, proposal.boxes);
      return evaluate_points(session_, proposal.points);
    });
    program_.say(results_line(session_.model(), results, session_.samples_left()));
  }

  /// The next that is not blank.
  std::string next_line() {
    const TimePoint start = Clock::now();
    for (;;) {
      session_.keep_alive();
      if (auto line = program_.hear()) {
        ++lines_;
        if (line->find_first_not_of(" \t\r") != std::string::npos) return std::move(*line);
      }
      if (program_.is_over()) {
        const std::optional<Exit> exit = let_end();
        throw Error("{} {} after {} line{}, with no result; its last line must be {}", name_,
                    exit ? "ended with " + exit->describe() : "closed its output", lines_,
                    lines_ == 1 ? "" : "s", R"({"result": {...}})");
      }
      if (program_.unfinished_line().size() > longest_line) {
        throw Error("{}, line {}: it is longer than {} MiB; propose smaller rounds\n  {}", name_,
                    lines_ + 1, longest_line >> 20U, excerpt(program_.unfinished_line()));
      }
      if (!was_silent_ && Clock::now() - start >= sampler_.patience_) mention_silence();
    }
  }

  void mention_silence() {
    was_silent_ = true;
    const std::string& begun = program_.unfinished_line();
    sampler_.tell_(fmt::format(
        "note: still waiting for line {} of {}; if it is not just thinking, it must end each line "
        "with a newline and flush its output (in Python: print(..., flush=True)){}",
        lines_ + 1, name_, begun.empty() ? "" : "; so far it has printed " + excerpt(begun)));
  }

  std::optional<Exit> let_end() {
    for (const TimePoint deadline = Clock::now() + time_to_end; Clock::now() < deadline;) {
      if (const auto exit = program_.hang_up()) return exit;
    }
    return std::nullopt;
  }

  const CommandSampler& sampler_;
  Session& session_;
  std::string name_;
  Conversation program_;
  std::size_t lines_ = 0;
  bool was_silent_ = false;
};

CommandSampler::CommandSampler(std::vector<std::string> command, fs::path folder, Log tell,
                               Duration patience)
    : command_(std::move(command)),
      folder_(std::move(folder)),
      tell_(std::move(tell)),
      patience_(patience) {}

void CommandSampler::run(Session& session) { Dialogue(*this, session).run(); }

}  // namespace dicemill

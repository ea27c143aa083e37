#include "cli/imbalance/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "sampler/store/spans.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_worst_rounds = 10;
constexpr std::size_t most_spans_of_a_device = 1000;
constexpr std::size_t most_spans_in_all = 20'000;
/// The file's moments are whole microseconds.
constexpr double smallest_absence = 1e-5;

/// One that was only loading, waiting for the sampler or kept from the job could not have helped.
bool could_have_worked(const Times& seconds) {
  using enum TimeKind;
  return seconds[computing] + seconds[round_end] + seconds[lost] + seconds[duplicated] +
             seconds[messages] >
         0;
}

/// Joins neighbours, until about `most` are left.
void thin_out(std::vector<LedgerSpan>& spans, std::size_t most) {
  if (spans.size() <= most) return;
  const double width = (spans.back().end - spans.front().begin) / static_cast<double>(most);
  std::vector<LedgerSpan> joined{spans.front()};
  for (auto span = spans.begin() + 1; span != spans.end(); ++span) {
    LedgerSpan& last = joined.back();
    if (last.end - last.begin >= width || span->begin - last.end > smallest_absence) {
      joined.push_back(*span);
    } else {
      last.end = span->end;
      last.seconds.add(span->seconds);
    }
  }
  spans = std::move(joined);
}

Times weighed_shares(const std::vector<LedgerDevice>& devices) {
  // One that hardly computed shows its overheads, not its speed. It is taken to be like the
  // others, thread for thread.
  double longest = 0;
  for (const LedgerDevice& device : devices) {
    longest = std::max(longest, device.seconds[TimeKind::computing]);
  }
  const auto is_measured = [enough = std::min(0.1, longest / 10)](const LedgerDevice& device) {
    return device.speed > 0 && device.seconds[TimeKind::computing] >= enough;
  };
  double speeds = 0;
  double threads = 0;
  for (const LedgerDevice& device : devices) {
    if (!is_measured(device)) continue;
    speeds += device.speed;
    threads += static_cast<double>(device.threads);
  }
  const double thread_speed = threads > 0 ? speeds / threads : 1;
  Times weighed;
  for (const LedgerDevice& device : devices) {
    const double guess = thread_speed * static_cast<double>(device.threads);
    weighed.add(device.seconds, is_measured(device) ? device.speed : guess);
  }
  Times shares;
  if (weighed.sum() > 0) shares.add(weighed, 1 / weighed.sum());
  return shares;
}

std::vector<std::size_t> worst_of(const std::vector<LedgerRound>& rounds) {
  const auto wait = [&](std::size_t place) { return rounds[place].seconds[TimeKind::round_end]; };
  std::vector<std::size_t> worst;
  for (std::size_t place = 0; place < rounds.size(); ++place) {
    if (wait(place) > 0) worst.push_back(place);
  }
  std::stable_sort(worst.begin(), worst.end(),
                   [&](std::size_t a, std::size_t b) { return wait(a) > wait(b); });
  worst.resize(std::min(worst.size(), most_worst_rounds));
  return worst;
}

/// Adds up spans, which come in the order in which they began.
class LedgerMaker {
 public:
  void add(const Span& span) {
    const auto [place, is_new] = round_places_.emplace(span.round, ledger_.rounds.size());
    if (is_new) ledger_.rounds.push_back({span.round.point, span.round.round, span.begin});
    LedgerRound& round = ledger_.rounds[place->second];
    round.end = std::max(round.end, span.end);
    round.seconds.add(span.seconds);

    Account& account = accounts_[span.device];
    account.threads = span.threads;
    account.seconds.add(span.seconds);
    account.spans.push_back({0, span.begin, span.end, span.seconds});
    if (account.spans.size() > 4 * most_spans_of_a_device && account.spans.size() % 1024 == 0) {
      thin_out(account.spans, 2 * most_spans_of_a_device);
    }
    if (could_have_worked(span.seconds)) {
      account.busy[place->second] += span.seconds[TimeKind::computing];
    }
    if (span.held_up) account.held_up.push_back(place->second);
  }

  void add_samples(const DeviceName& device, RoundKey round, double samples) {
    const auto account = accounts_.find(device);
    const auto place = round_places_.find(round);
    if (account == accounts_.end() || place == round_places_.end()) return;
    if (account->second.busy.contains(place->second)) account->second.samples += samples;
  }

  Ledger finish() && {
    for (auto& [name, account] : accounts_) enter(name, account);
    if (!ledger_.rounds.empty()) ledger_.begin = ledger_.rounds.front().begin;
    for (const LedgerRound& round : ledger_.rounds) ledger_.end = std::max(ledger_.end, round.end);
    ledger_.worst_rounds = worst_of(ledger_.rounds);
    ledger_.shares = weighed_shares(ledger_.devices);
    return std::move(ledger_);
  }

 private:
  /// Of one device. It knows rounds by their places in the ledger.
  struct Account {
    std::uint64_t threads = 1;
    Times seconds;
    double samples = 0;
    std::vector<LedgerSpan> spans;
    std::map<std::size_t, double> busy;
    std::vector<std::size_t> held_up;
  };

  void enter(const DeviceName& name, Account& account) {
    const std::size_t device = ledger_.devices.size();
    const double computing = account.seconds[TimeKind::computing];
    ledger_.devices.push_back({name.first, name.second, account.threads, account.seconds,
                               computing > 0 ? account.samples / computing : 0});
    ledger_.seconds.add(account.seconds);
    for (const auto& [place, seconds] : account.busy) {
      ledger_.rounds[place].busy.push_back({device, seconds});
    }
    for (const std::size_t place : account.held_up) {
      LedgerRound& round = ledger_.rounds[place];
      if (round.seconds[TimeKind::round_end] > 0) round.held_up_by = device;
    }
    thin_out(account.spans, std::clamp<std::size_t>(most_spans_in_all / accounts_.size(), 1,
                                                    most_spans_of_a_device));
    for (LedgerSpan& span : account.spans) {
      span.device = device;
      ledger_.timeline.push_back(span);
    }
    account = {};
  }

  Ledger ledger_;
  std::map<RoundKey, std::size_t> round_places_;
  std::map<DeviceName, Account> accounts_;
};

Ledger ledger_in(Database& database, const fs::path& path, RoundRange rounds) {
  LedgerMaker maker;
  read_spans(database, path, rounds.first, rounds.last, [&](const Span& span) { maker.add(span); });
  database.for_each(
      "SELECT worker, device, point, round, samples FROM shares", {}, [&](Database::Row row) {
        const auto count = [&](std::size_t column) {
          return std::strtoull(row[column].c_str(), nullptr, 10);
        };
        maker.add_samples({row[0], row[1]}, {count(2), count(3)}, static_cast<double>(count(4)));
      });
  return std::move(maker).finish();
}

}  // namespace

Ledger read_ledger(const fs::path& run_file, RoundRange rounds) {
  Database database = open_to_read(run_file);
  return ledger_in(database, run_file, rounds);
}

std::string efficiency_line(const fs::path& run_file) {
  Database database(run_file, Database::Access::read);
  const Times shares = ledger_in(database, run_file, {}).shares;
  if (shares.sum() == 0) return {};
  const TimeKindText& worst = *std::max_element(
      time_kinds.begin() + 1, time_kinds.end(),
      [&](const auto& a, const auto& b) { return shares[a.kind] < shares[b.kind]; });
  return fmt::format("efficiency {:.1f}%; largest loss: {:.1f}% {}",
                     100 * shares[TimeKind::computing], 100 * shares[worst.kind], worst.label);
}

}  // namespace dicemill

#include "cli/imbalance/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace dicemill {
namespace {

constexpr std::size_t most_worst_rounds = 10;
constexpr std::size_t most_spans_of_a_device = 1000;
constexpr std::size_t most_spans_in_all = 20'000;
/// A smaller gap between two spans is rounding, since the file stores whole microseconds.
constexpr double smallest_absence = 1e-5;

/// False for a device that was only loading, waiting for the sampler, or kept from this job.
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

Times weighted_shares(const std::vector<LedgerDevice>& devices) {
  // The measured speed of a device that hardly computed is mostly overhead. Such a device is given
  // the others' speed per thread instead.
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
  Times weighted;
  for (const LedgerDevice& device : devices) {
    const double guess = thread_speed * static_cast<double>(device.threads);
    weighted.add(device.seconds, is_measured(device) ? device.speed : guess);
  }
  Times shares;
  if (weighted.sum() > 0) shares.add(weighted, 1 / weighted.sum());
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
class LedgerBuilder {
 public:
  void add(const Span& span) {
    const auto [place, is_new] = round_places_.emplace(span.round, ledger_.rounds.size());
    if (is_new) ledger_.rounds.push_back({span.round.point, span.round.round, span.begin});
    is_sweep_ |= span.round.point > 0;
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

  /// Call it after the last span.
  void add(const DeviceShare& share) {
    const auto account = accounts_.find(share.device);
    if (account == accounts_.end()) return;
    // A live or killed run may lack the spans of its last rounds, whose samples must then not count
    // towards a speed. But in a sweep, a round that ends before an older one has no spans either:
    // its time is in those of the older one.
    const auto place = round_places_.find(share.round);
    const bool has_spans =
        place != round_places_.end() && account->second.busy.contains(place->second);
    if (has_spans || is_sweep_) account->second.samples += static_cast<double>(share.samples);
  }

  Ledger finish() && {
    for (auto& [name, account] : accounts_) add_device(name, account);
    if (!ledger_.rounds.empty()) ledger_.begin = ledger_.rounds.front().begin;
    for (const LedgerRound& round : ledger_.rounds) ledger_.end = std::max(ledger_.end, round.end);
    ledger_.worst_rounds = worst_of(ledger_.rounds);
    ledger_.shares = weighted_shares(ledger_.devices);
    return std::move(ledger_);
  }

 private:
  /// One device's totals. Its rounds are indices into `Ledger::rounds`.
  struct Account {
    std::uint64_t threads = 1;
    Times seconds;
    double samples = 0;
    std::vector<LedgerSpan> spans;
    std::map<std::size_t, double> busy;
    std::vector<std::size_t> held_up;
  };

  void add_device(const DeviceName& name, Account& account) {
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
  bool is_sweep_ = false;
  std::map<RoundKey, std::size_t> round_places_;
  std::map<DeviceName, Account> accounts_;
};

}  // namespace

Ledger read_ledger(const RunReader& reader, RoundRange rounds) {
  LedgerBuilder builder;
  reader.each_span([&](const Span& span) { builder.add(span); }, rounds);
  reader.each_share([&](const DeviceShare& share) { builder.add(share); }, rounds);
  return std::move(builder).finish();
}

std::string efficiency_line(const fs::path& run_file) {
  const Times shares = read_ledger(RunReader(run_file, RunReader::Check::header_only)).shares;
  if (shares.sum() == 0) return {};
  const TimeKindText& worst = *std::max_element(
      time_kinds.begin() + 1, time_kinds.end(),
      [&](const auto& a, const auto& b) { return shares[a.kind] < shares[b.kind]; });
  return fmt::format("efficiency {:.1f}%; largest loss: {:.1f}% {}",
                     100 * shares[TimeKind::computing], 100 * shares[worst.kind], worst.label);
}

}  // namespace dicemill

#include "cli/imbalance/timings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "common/input/plain_text.hpp"

namespace dicemill {

std::uint32_t Timings::rank_numbered(std::uint64_t number) {
  if (number >= first_name) return rank_named(std::to_string(number));
  if (number >= numbered_.size()) numbered_.resize(number + 1);
  if (!numbered_[number]) ++numbered_count_;
  numbered_[number] = true;
  return static_cast<std::uint32_t>(number);
}

std::uint32_t Timings::rank_named(const std::string& name) {
  const auto [entry, is_new] = keys_.try_emplace(name, first_name + names_.size());
  if (is_new) names_.push_back(name);
  return entry->second;
}

std::string Timings::name_of(std::uint32_t rank) const {
  return rank < first_name ? std::to_string(rank) : names_.at(rank - first_name);
}

void Timings::add(std::int64_t step, std::uint32_t rank, double seconds) {
  seen_ = {std::min(seen_.first, step), std::max(seen_.last, step)};
  if (step >= wanted_.first && step <= wanted_.last) rows_.push_back({step, seconds, rank});
}

void Timings::finish() {
  // By seconds too, so that the order of repeated rows does not change the bits of their sum.
  const auto before = [](const Row& a, const Row& b) {
    if (a.step != b.step) return a.step < b.step;
    return a.rank != b.rank ? a.rank < b.rank : a.seconds < b.seconds;
  };
  if (!std::is_sorted(rows_.begin(), rows_.end(), before)) {
    std::sort(rows_.begin(), rows_.end(), before);
  }
}

void Timings::each_step(const std::function<void(const TimedStep&)>& visit) const {
  std::vector<std::uint32_t> present;
  std::vector<double> seconds;
  for (auto row = rows_.begin(); row != rows_.end();) {
    const std::int64_t step = row->step;
    present.clear();
    seconds.clear();
    for (; row != rows_.end() && row->step == step; ++row) {
      if (present.empty() || present.back() != row->rank) {
        present.push_back(row->rank);
        seconds.push_back(0);
      }
      seconds.back() += row->seconds;
    }
    const std::size_t absent = ranks() - present.size();
    const Imbalance imbalance = imbalance_of(seconds, absent);
    visit({step, imbalance, present[imbalance.place], absent});
  }
}

std::uint32_t Timings::first_absent_from(std::int64_t step) const {
  auto row = std::partition_point(rows_.begin(), rows_.end(),
                                  [&](const Row& other) { return other.step < step; });
  for (std::uint32_t rank = 0;; ++rank) {
    if (rank == numbered_.size()) rank = first_name;
    if (rank < first_name && !numbered_[rank]) continue;
    while (row != rows_.end() && row->step == step && row->rank < rank) ++row;
    if (row == rows_.end() || row->step != step || row->rank != rank) return rank;
  }
}

std::string Timings::warning_of_absent() const {
  std::optional<std::int64_t> first;
  std::size_t absent = 0;
  each_step([&](const TimedStep& step) {
    if (step.absent > 0 && !first) first = step.step;
    absent += step.absent;
  });
  if (!first) return {};
  return fmt::format("rank {} is missing from step {}, and counts 0 s there{}",
                     in_quotes(name_of(first_absent_from(*first))), *first,
                     absent > 1 ? fmt::format("; {} rows are missing in all", absent) : "");
}

std::vector<std::string> Timings::warnings() const {
  std::vector<std::string> warnings;
  if (std::string warning = warning_of_absent(); !warning.empty()) {
    warnings.push_back(std::move(warning));
  }
  // Ranks that start at a higher number are probably process ids, in which gaps are normal.
  const auto lowest = std::find(numbered_.begin(), numbered_.end(), true);
  const auto gap = std::find(lowest, numbered_.end(), false);
  if (lowest - numbered_.begin() <= 1 && gap != numbered_.end()) {
    warnings.push_back(
        fmt::format("the ranks go up to {}, but rank {} has no row at all, and is not counted",
                    numbered_.size() - 1, gap - numbered_.begin()));
  }
  if (numbered_count_ > 0 && !names_.empty()) {
    warnings.push_back(fmt::format(
        "{} counts as a rank beside the numbered ones; remove its rows if they are totals",
        in_quotes(names_.front())));
  }
  return warnings;
}

}  // namespace dicemill

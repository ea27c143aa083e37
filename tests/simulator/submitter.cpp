#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "tests/simulator/actors.hpp"

namespace dicemill::simulator {

Submitter::Submitter(World& world, AllWork& work, const std::string& name)
    : Peer(world, Role::submit, name),
      work_(work),
      name_(name),
      item_seconds_(world.spread(1e-8, 0.05)),
      batches_to_submit_(1 + world.below(6)) {
  const bool per_core = world.chance(0.4);
  const bool once = per_core && world.chance(0.7);
  opening_ = {job, name, !per_core && world.chance(0.7), once, 1, true};
  if (once && world.chance(0.8)) {
    opening_.key = 1 + world.below(UINT64_MAX);
    item_seconds_ = world.spread(0.001, 1);
  }
  variant_ = {job, {"any"}, {}, per_core};
  book_.open(opening_);
  book_.add(variant_, {});
  submit_next();
  if (world.chance(0.3)) submit_next();
}

void Submitter::submit_next() {
  if (batches_to_submit_ == 0) return;
  --batches_to_submit_;
  auto items = 1 + static_cast<std::uint64_t>(world_.spread(0.01, 5) / item_seconds_);
  if (opening_.key != 0) items = std::min<std::uint64_t>(items, 400);  // each is an event
  Work& work = work_.emplace_back(Work{item_seconds_, {}, opening_.once});
  if (world_.chance(0.04)) work.poison = world_.below(items);
  const std::uint64_t largest_range = world_.chance(0.2) ? 1 + items / 20 : UINT64_MAX;
  wire::Submit batch{job, ++last_batch_, std::to_string(work_.size() - 1), items, largest_range};
  if (opening_.key != 0) {
    work.runs = std::make_shared<Runs>();
    for (std::uint64_t item = 0; item < items; ++item)
      batch.inputs.push_back(fmt::format("{},", item));
  }
  if (work.poison) poisons_.emplace(last_batch_, *work.poison);
  open_[last_batch_] = {items, work, {}, batch};
  book_.add(batch);
  send(batch);
}

void Submitter::start_session() {
  accounted_until_.clear();
  const bool starts_over = cancelled_in_ && *cancelled_in_ != Lives{restarts, world_.broker_life()};
  for (auto& [number, batch] : open_) {
    if (starts_over && batch.work.runs) batch.work.runs->may_start_over = true;
  }
  for (const auto& statement : book_.restate()) send(statement);
}

void Submitter::cancel() {
  after(0, [this] {
    if (!cancelled_in_) cancelled_in_ = {restarts, world_.broker_life()};
    send(wire::Steer{"cancel", name_});
  });
}

void Submitter::cancel_batch() {
  after(0, [this] {
    if (opening_.once || !book_.is_open(job)) return;
    const wire::BatchId number = world_.chance(0.5) ? open_.begin()->first : open_.rbegin()->first;
    book_.close_batch(job, number);
    send(wire::CloseBatch{job, number});
    ++batches_cancelled;
    end_batch(number);
  });
}

void Submitter::restart(double seconds_down) {
  if (!is_alive()) return;
  kill();
  will_restart_ = opening_.key != 0 && book_.is_open(job);
  if (!will_restart_) return;
  world_.after(seconds_down, [this] {
    will_restart_ = false;
    ++restarts;
    book_ = {};
    book_.open(opening_);
    book_.add(variant_, {});
    for (auto& [number, batch] : open_) {
      batch.request.done = batch.counted.ranges();
      book_.add(batch.request);
    }
    start_anew();
  });
}

void Submitter::handle(const wire::Message& message) {
  if (const auto* spent = std::get_if<wire::TimeSpent>(&message)) return check_account(*spent);
  if (!book_.is_open(job)) return;
  if (const auto* result = std::get_if<wire::Result>(&message)) {
    if (opening_.once && result->twin) throw Violation("an item with side effects was duplicated");
    const bool counts = book_.accept(*result);
    if (counts || opening_.key == 0) {  // only the storm repeats the result of a job with a key
      if (const auto credit = book_.take(job, wire::weight(result->result))) send(*credit);
    }
    if (counts) return count(*result);
    ++repeats;
  } else if (const auto* failure = std::get_if<wire::ItemFailed>(&message)) {
    check_blame(*failure);
    book_.close(job);
  } else if (std::holds_alternative<wire::JobCancelled>(message)) {
    book_.close(job);
  }
}

void Submitter::count(const wire::Result& result) {
  ++results;
  const Range range = result.range;
  const auto found = open_.find(result.batch);
  if (found == open_.end()) throw Violation("an item of a finished batch counted again");
  Batch& batch = found->second;
  const std::uint64_t before = batch.counted.size();
  batch.counted.add(range);
  if (batch.counted.size() != before + range.size()) throw Violation("an item counted twice");
  std::string expected = opening_.key == 0 ? std::to_string(range.begin ^ range.end) : "";
  for (auto item = range.begin; item < range.end && opening_.key != 0; ++item) {
    expected += batch.request.inputs.at(item);
  }
  const bool has_failed = opening_.once && !result.failure.empty();
  if (has_failed && opening_.key != 0 && range.size() > 1) {
    throw Violation("an item failed with another");
  }
  if ((!has_failed && result.result != expected) || range.end > batch.items) {
    throw Violation("a result came for another range");
  }
  const bool is_aligned = range.begin % std::bit_ceil(range.size()) == 0 &&
                          (std::has_single_bit(range.size()) || range.end == batch.items);
  if (!opening_.once && !is_aligned) {
    throw Violation("a range is not an aligned power of two");
  }
  if (batch.counted.size() == batch.items) end_batch(result.batch);
}

void Submitter::end_batch(wire::BatchId number) {
  open_.erase(number);
  submit_next();
  if (!open_.empty()) return;
  is_complete = true;
  book_.close(job);
  send(wire::CloseJob{job});
}

void Submitter::check_account(const wire::TimeSpent& spent) {
  for (const wire::TimeSpan& span : spent.spans) {
    Times seconds;
    std::copy(span.seconds.begin(), span.seconds.end(), seconds.of.begin());
    if (!std::all_of(seconds.of.begin(), seconds.of.end(), [](double part) { return part >= 0; }) ||
        std::abs(seconds.sum() - (span.end - span.begin)) > 1e-9) {
      throw Violation("a span's kinds do not add up to its length");
    }
    const auto until = accounted_until_.try_emplace({span.worker, span.device}, span.begin).first;
    if (std::exchange(until->second, span.end) != span.begin) {
      throw Violation("a device's time has a gap, or counted twice");
    }
    if (span.left) accounted_until_.erase(until);
    device_time.add(seconds);
  }
}

void Submitter::check_blame(const wire::ItemFailed& failure) {
  found_poison = poisons_.contains({failure.batch, failure.item});
  if (found_poison || failure.cause.starts_with("chance")) return;
  // A bad host has the last word only if no sound one can be asked.
  if (failure.cause.ends_with(beside_a_sound_host)) {
    throw Violation(fmt::format("item {} was blamed for a bad host", failure.item));
  }
}

}  // namespace dicemill::simulator

#include "common/client/event_queue.hpp"

namespace dicemill {

void EventQueue::begin_session(Notice notice) {
  in_use_.reset();
  credit_.clear();
  session_start_ = &events_.emplace_back(std::move(notice));
}

void EventQueue::drop_job(JobId job) {
  const auto is_of_job = [job](const auto& body) {
    if constexpr (requires { body.job; }) return body.job == job;
    return false;
  };
  events_.remove_if([&](const FarmEvent& event) { return std::visit(is_of_job, event); });
}

void EventQueue::drop_batch(JobId job, BatchId batch) {
  bool is_of_this_session = session_start_ == nullptr;
  events_.remove_if([&](const FarmEvent& event) {
    is_of_this_session |= &event == session_start_;
    const auto* result = std::get_if<RangeResult>(&event);
    if (result == nullptr || result->job != job || result->batch != batch) return false;
    if (is_of_this_session) add_credit(job, wire::weight(result->result));
    return true;
  });
}

FarmEvent EventQueue::pop() {
  if (session_start_ == &events_.front()) session_start_ = nullptr;
  FarmEvent event = std::move(events_.front());
  events_.pop_front();
  const auto* repeated = std::get_if<RepeatedResult>(&event);
  const auto* range = repeated != nullptr ? &repeated->repeat : std::get_if<RangeResult>(&event);
  if (range == nullptr || session_start_ != nullptr) return event;
  if (jobs_.runs_once(range->job)) {
    in_use_ = {range->job, wire::weight(range->result)};
  } else {
    add_credit(range->job, wire::weight(range->result));
  }
  return event;
}

void EventQueue::release_last() {
  if (const auto used = std::exchange(in_use_, {})) add_credit(used->job, used->weight);
}

void EventQueue::add_credit(JobId job, std::uint64_t weight) {
  if (const auto credit = jobs_.take(job, weight)) credit_.push_back(*credit);
}

}  // namespace dicemill

#include "worker/files/job_files.hpp"

#include <utility>

#include "common/base/error.hpp"
#include "common/protocol/codec.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_claims = 16;
// A cached file is checked again, and thousands of them must not hold up the worker's other jobs.
constexpr auto longest_search_for_files = std::chrono::milliseconds(2);
constexpr auto wait_for_other_fetcher = std::chrono::milliseconds(10);

}  // namespace

JobFiles::JobFiles(Network& network, Token token, const Confinement& confinement)
    : network_(network),
      token_(std::move(token)),
      cache_(confinement.cache_folder(), confinement.cache),
      fetcher_(confinement.cache_folder()),
      claims_(confinement.cache_folder().string() + ".claims") {}

void JobFiles::fetch(const wire::LoadJob& order) { find_room(held_.emplace_back(Held{{order}})); }

void JobFiles::find_room(Held& held) {
  const wire::LoadJob& order = held.ready.order;
  try {
    held.has_room = cache_.hold(order.job, order.files);
  } catch (const Error& error) {
    held.ready.error = error.what();
  }
  if (held.has_room) held.to_find.assign(order.files.begin(), order.files.end());
}

void JobFiles::find_files(Held& held, TimePoint now) {
  const TimePoint end = Clock::now() + longest_search_for_files;
  for (auto left = held.to_find.size(); left > 0 && held.missing.size() < most_claims; --left) {
    if (Clock::now() > end) {
      next_poll_ = now;
      return;
    }
    wire::FileRef file = std::move(held.to_find.front());
    held.to_find.pop_front();
    const bool is_coming = fetcher_.is_fetching(file.hash);
    if (!is_coming && !claims_.take(file.hash)) {
      held.to_find.push_back(std::move(file));
      next_poll_ = std::min(next_poll_, now + wait_for_other_fetcher);
    } else if (!is_coming && fetcher_.want(held.ready.order.job, file)) {
      claims_.drop(file.hash);
    } else {
      held.missing.insert(file.hash);
    }
  }
}

void JobFiles::close_job(wire::JobId job) {
  std::set<std::string> hashes;
  held_.remove_if([&](const Held& held) {
    if (held.ready.order.job == job) hashes.insert(held.missing.begin(), held.missing.end());
    return held.ready.order.job == job;
  });
  forget_unwanted(hashes);
  running_.erase(job);
  cache_.release(job);
  fetcher_.close_job(job);
  next_look_for_room_ = {};
}

void JobFiles::reset() {
  while (!held_.empty()) close_job(held_.front().ready.order.job);
  running_.clear();
  cache_.release_all();
  fetcher_.close_all_jobs();
  dialer_.reset();
}

void JobFiles::forget_unwanted(const std::set<std::string>& hashes) {
  for (const std::string& hash : hashes) {
    const auto wants = [&](const Held& held) { return held.missing.contains(hash); };
    if (std::any_of(held_.begin(), held_.end(), wants)) continue;
    fetcher_.forget(hash);
    claims_.drop(hash);
  }
}

std::vector<JobFiles::Ready> JobFiles::poll(TimePoint now, bool may_fetch) {
  while (const auto frame = dialer_ ? dialer_->receive() : std::nullopt) store(*frame, now);

  // We check for room now and then, since nothing tells us when another worker's job ends.
  const bool looks = now >= next_look_for_room_;
  if (looks) next_look_for_room_ = now + std::chrono::seconds(1);
  if (looks && may_fetch) claims_.renew();
  next_poll_ = held_.empty() ? TimePoint::max() : next_look_for_room_;

  std::vector<Ready> ready;
  held_.remove_if([&](Held& held) {
    if (looks && !held.has_room) find_room(held);
    if (held.ready.error.empty()) find_files(held, now);
    const bool over = !held.ready.error.empty() ||
                      (held.has_room && held.missing.empty() && held.to_find.empty());
    if (over && held.ready.error.empty()) running_.insert(held.ready.order.job);
    if (over) ready.push_back(std::move(held.ready));
    return over;
  });
  // An idle connection would cost the broker a descriptor for each worker.
  if (held_.empty()) dialer_.reset();
  if (!may_fetch) return ready;
  fetcher_.give_way(!running_.empty());
  for (const auto& request : fetcher_.requests(now)) {
    if (!dialer_) dialer_.emplace(network_, token_, Port::files);
    dialer_->send(wire::encode(request));
  }
  next_poll_ = std::min(next_poll_, fetcher_.deadline());
  return ready;
}

void JobFiles::store(const std::string& frame, TimePoint now) {
  std::optional<FileFetcher::Fetched> fetched;
  try {
    const wire::Message message = wire::decode(frame);
    if (const auto* chunk = std::get_if<wire::FileChunk>(&message)) {
      fetched = fetcher_.accept(*chunk, now);
    }
  } catch (const wire::Malformed&) {
    // The chunk will be asked for again.
  }
  if (!fetched) return;
  claims_.drop(fetched->hash);
  std::set<std::string> given_up;
  for (Held& held : held_) {
    if (held.missing.erase(fetched->hash) == 0 || fetched->error.empty()) continue;
    held.ready.error = fetched->error;
    given_up.merge(std::exchange(held.missing, {}));
  }
  forget_unwanted(given_up);
}

void JobFiles::add_to(Waiting& waiting) {
  waiting.until(next_poll_);
  if (dialer_) dialer_->add_to(waiting);
}

}  // namespace dicemill

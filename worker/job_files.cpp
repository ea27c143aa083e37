#include "worker/job_files.hpp"

#include <utility>

#include "base/error.hpp"
#include "protocol/codec.hpp"

namespace dicemill {

JobFiles::JobFiles(Network& network, Token token, const Confinement& confinement)
    : network_(network),
      token_(std::move(token)),
      cache_(confinement.cache_folder(), confinement.cache),
      fetcher_(confinement.cache_folder()) {}

void JobFiles::fetch(const wire::LoadJob& order) { find_room(held_.emplace_back(Held{{order}})); }

void JobFiles::find_room(Held& held) {
  const wire::LoadJob& order = held.ready.order;
  try {
    held.has_room = cache_.hold(order.job, order.files);
  } catch (const Error& error) {
    held.ready.error = error.what();
  }
  if (!held.has_room) return;
  for (const auto& file : order.files) {
    if (!fetcher_.want(order.job, file)) held.missing.insert(file.hash);
  }
}

void JobFiles::close_job(wire::JobId job) {
  std::set<std::string> hashes;
  held_.remove_if([&](const Held& held) {
    if (held.ready.order.job == job) hashes.insert(held.missing.begin(), held.missing.end());
    return held.ready.order.job == job;
  });
  forget_unwanted(hashes);
  cache_.release(job);
  next_look_for_room_ = {};
}

void JobFiles::reset() {
  while (!held_.empty()) close_job(held_.front().ready.order.job);
  cache_.release_all();
  dialer_.reset();
}

void JobFiles::forget_unwanted(const std::set<std::string>& hashes) {
  for (const std::string& hash : hashes) {
    const auto wants = [&](const Held& held) { return held.missing.contains(hash); };
    if (std::none_of(held_.begin(), held_.end(), wants)) fetcher_.forget(hash);
  }
}

std::vector<JobFiles::Ready> JobFiles::poll(TimePoint now, bool may_fetch) {
  while (const auto frame = dialer_ ? dialer_->receive() : std::nullopt) store(*frame, now);

  // Another worker's job may have ended, which nothing tells us.
  const bool looks = now >= next_look_for_room_;
  if (looks) next_look_for_room_ = now + std::chrono::seconds(1);

  std::vector<Ready> ready;
  held_.remove_if([&](Held& held) {
    if (looks && !held.has_room) find_room(held);
    const bool over = !held.ready.error.empty() || (held.has_room && held.missing.empty());
    if (over) ready.push_back(std::move(held.ready));
    return over;
  });
  // An idle connection would cost the broker a descriptor for each worker.
  if (held_.empty()) dialer_.reset();
  if (!may_fetch) return ready;
  for (const auto& request : fetcher_.requests(now)) {
    if (!dialer_) dialer_.emplace(network_, token_, Port::files);
    dialer_->send(wire::encode(request));
  }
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
  std::set<std::string> given_up;
  for (Held& held : held_) {
    if (held.missing.erase(fetched->hash) == 0 || fetched->error.empty()) continue;
    held.ready.error = fetched->error;
    given_up.merge(std::exchange(held.missing, {}));
  }
  forget_unwanted(given_up);
}

void JobFiles::add_to(Waiting& waiting) {
  if (dialer_) dialer_->add_to(waiting);
}

}  // namespace dicemill

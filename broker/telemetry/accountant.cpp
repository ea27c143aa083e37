#include "broker/telemetry/accountant.hpp"

#include <algorithm>
#include <utility>

namespace dicemill {
namespace {

// A little less than a heartbeat, so that each tick cuts one.
constexpr double shortest_span_seconds = 0.4;
// In a larger pool they are longer.
constexpr double most_spans_per_second = 500;
constexpr std::size_t spans_per_message = 1024;

}  // namespace

void Accountant::heard_from(const PeerId& worker) {
  if (!books_.empty()) concerned_.push_back(worker);
}

void Accountant::finished(const PeerId& worker, const wire::LeaseDone& report) {
  if (books_.empty()) return;
  const DeviceKey key{worker, report.device};
  const auto device = farm_.devices.find(key);
  if (device == farm_.devices.end()) return;
  const auto found = device->second.leases.find(report.lease);
  if (found == device->second.leases.end() || !books_.contains(found->second.job)) return;
  const LeaseState& lease = found->second;
  Book& book = books_.at(lease.job);
  DeviceAccount& account = book.devices.at(key).account;
  account.advance(age_of(book));
  account.finish(report);
  if (lease.spare) return;

  // Not this device, if it only came to the rescue of a straggler.
  const BatchState& batch = farm_.jobs.at(lease.job).batches.at(lease.batch);
  if (batch.items_left != lease.range.size()) return;
  book.devices.at(batch.out.at(lease.range.begin).front().first).account.mark_held_up();
}

void Accountant::end_step(bool is_tick) {
  open_books();
  if (books_.empty()) return;
  note_concerned_workers(is_tick);
  for (auto next = books_.begin(); next != books_.end();) {
    auto& [id, book] = *next;
    if (!farm_.jobs.contains(id)) {
      for (auto& [key, entry] : book.devices) close_entry(book, entry, false);
      send(book, true);
      next = books_.erase(next);
      continue;
    }
    for (const PeerId& worker : concerned_) follow_worker(id, book, worker);
    follow_batches(id, book);
    if (is_tick) cut_long_spans(book);
    if (is_tick || book.unsent.size() >= spans_per_message) send(book, false);
    ++next;
  }
  concerned_.clear();
}

void Accountant::open_books() {
  for (auto next = farm_.jobs.upper_bound(last_job_seen_); next != farm_.jobs.end(); ++next) {
    const auto& [id, job] = *next;
    last_job_seen_ = id;
    if (!job.accounted) continue;
    Book& book = books_[id] = {job.opened, job.submitted_as, job.submitter};
    for (const auto& [key, device] : farm_.devices) follow_device(id, book, key, device);
  }
}

// A device changes only if its worker speaks, is spoken to, or is dropped. What changes by the
// clock alone is seen at the next tick.
void Accountant::note_concerned_workers(bool is_tick) {
  if (is_tick) {
    for (const auto& [id, peer] : farm_.peers) concerned_.push_back(id);
  }
  for (const action::Any& action : actions_) {
    if (const auto* sent = std::get_if<action::Send>(&action)) concerned_.push_back(sent->peer);
    if (const auto* gone = std::get_if<action::Forget>(&action)) concerned_.push_back(gone->peer);
  }
  std::sort(concerned_.begin(), concerned_.end());
  concerned_.erase(std::unique(concerned_.begin(), concerned_.end()), concerned_.end());
}

void Accountant::follow_batches(wire::JobId id, Book& book) {
  const auto& batches = farm_.jobs.at(id).batches;
  const bool has_ended = !book.is_between_batches && !batches.contains(book.batch);
  const bool has_begun = book.is_between_batches && !batches.empty();
  if (!has_ended && !has_begun) return;
  for (const auto& [key, device] : farm_.devices) follow_device(id, book, key, device);
  for (auto& [key, entry] : book.devices) {
    if (!has_ended || !entry.fits) continue;
    entry.account.cut(book.batch);
    entry.account.take_settled(book.unsent);
  }
  book.is_between_batches = batches.empty();
  book.batch = batches.empty() ? book.batch + 1 : batches.begin()->first;
}

void Accountant::follow_worker(wire::JobId id, Book& book, const PeerId& worker) {
  const DeviceKey first{worker, ""};
  auto device = farm_.devices.lower_bound(first);
  for (; device != farm_.devices.end() && device->first.first == worker; ++device) {
    follow_device(id, book, device->first, device->second);
  }
  if (farm_.peers.contains(worker)) return;
  auto entry = book.devices.lower_bound(first);
  while (entry != book.devices.end() && entry->first.first == worker) {
    close_entry(book, entry->second, true);
    entry = book.devices.erase(entry);
  }
}

void Accountant::follow_device(wire::JobId id, Book& book, const DeviceKey& key,
                               const DeviceState& device) {
  auto found = book.devices.find(key);
  if (found == book.devices.end()) {
    found = book.devices.emplace(key, Entry{{device, age_of(book)}}).first;
  }
  Entry& entry = found->second;
  if (device.is_lent() || device.availability.state != "draining") {
    entry.threads = device.availability.threads;
  }
  entry.fits = entry.fits || farm_.jobs.at(id).variant_for(device.description.tags) != nullptr;
  entry.account.advance(age_of(book));
  entry.account.follow(occupancy_of(farm_, id, key, entry.threads));
}

void Accountant::cut_long_spans(Book& book) {
  const double seconds = std::max(shortest_span_seconds,
                                  static_cast<double>(book.devices.size()) / most_spans_per_second);
  for (auto& [key, entry] : book.devices) {
    if (!entry.fits) continue;
    entry.account.advance(age_of(book));
    entry.account.take_settled(book.unsent);
    entry.account.cut_if_longer(seconds, book.batch);
    entry.account.take_settled(book.unsent);
  }
}

void Accountant::close_entry(Book& book, Entry& entry, bool has_left) {
  if (!entry.fits) return;
  entry.account.advance(age_of(book));
  entry.account.close(book.batch, has_left);
  entry.account.take_settled(book.unsent);
}

void Accountant::send(Book& book, bool is_last) {
  const std::vector<wire::TimeSpan> spans = std::exchange(book.unsent, {});
  if (!farm_.peers.contains(book.submitter) || (spans.empty() && !is_last)) return;
  auto begin = spans.begin();
  do {
    const auto end = begin + std::min<std::ptrdiff_t>(spans.end() - begin, spans_per_message);
    actions_.emplace_back(action::Send{
        book.submitter,
        wire::TimeSpent{book.submitted_as, {begin, end}, is_last && end == spans.end()}});
    begin = end;
  } while (begin != spans.end());
}

}  // namespace dicemill

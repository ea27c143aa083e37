#include "broker/transport/file_server.hpp"

#include <fcntl.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "common/base/os/descriptor.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

constexpr int file_frames_per_turn = 8;
constexpr std::size_t most_parked = 65536;

// Freeing a large file's pages takes long, and happens when it is last closed.
void discard(const fs::path& path, std::uint64_t size) {
  constexpr std::uint64_t large = 8U << 20U;
  Descriptor last(size > large ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  unlink(path.c_str());
  if (last) std::thread([file = std::move(last)] {}).detach();
}

}  // namespace

FileServer::FileServer(fs::path folder, Listener& listener)
    : folder_(std::move(folder)), listener_(listener), fetcher_(folder_) {
  fs::remove_all(folder_);
  std::error_code error;
  fs::create_directory(folder_, error);
  if (error) throw_unwritten(folder_, error.value());
}

FileServer::~FileServer() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void FileServer::keep(const action::KeepFiles& order) {
  for (const auto& file : order.files) {
    Entry& entry = entries_.emplace(file.hash, Entry{file}).first->second;
    entry.sources[order.job] = {order.submitter, order.submitted_as};
  }
}

void FileServer::follow(const wire::HintsInForce& news, TimePoint now) {
  fetcher_.follow(news, now);
  throttles_[news.job].bucket.set_rate(hints_in(news).files.rate_limit.value_or(0), now);
}

void FileServer::release(wire::JobId job) {
  fetcher_.close_job(job);
  throttles_.erase(job);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry->second.sources.erase(job);
    if (!entry->second.sources.empty()) {
      ++entry;
      continue;
    }
    fetcher_.forget(entry->first);
    if (entry->second.stored) discard(fetcher_.path_of(entry->first), entry->second.file.size);
    entry = entries_.erase(entry);
  }
}

std::vector<FileServer::Failure> FileServer::serve(TimePoint now) {
  for (int count = 0; count < file_frames_per_turn; ++count) {
    const auto frame = listener_.receive(Port::files);
    if (!frame) break;
    try {
      const wire::Message message = wire::decode(frame->bytes);
      const auto* wanted = std::get_if<wire::FileWanted>(&message);
      const auto* chunk = std::get_if<wire::FileChunk>(&message);
      if (wanted != nullptr && frame->role == Role::worker)
        answer_in_turn(frame->peer, *wanted, now);
      if (chunk != nullptr && frame->role == Role::submit) store(*chunk, now);
    } catch (const wire::Malformed&) {
      // This socket has no sessions to end, and a request that is not answered comes again.
    }
  }
  for (auto& [job, throttle] : throttles_) {
    for (; !throttle.waiting.empty() && throttle.bucket.ready_at() <= now;
         throttle.waiting.pop_front()) {
      answer(throttle.waiting.front().first, throttle.waiting.front().second);
    }
  }
  // Requests go over the control connection, the only one on which we know which submitter is
  // which.
  for (wire::FileWanted& wanted : fetcher_.requests(now)) {
    const Source& source = entries_.at(wanted.hash).sources.rbegin()->second;
    wanted.job = source.submitted_as;
    listener_.send(Port::control, source.submitter, wire::encode(wanted));
  }
  return std::exchange(failures_, {});
}

TimePoint FileServer::deadline() const {
  TimePoint first = fetcher_.deadline();
  for (const auto& [job, throttle] : throttles_) {
    if (!throttle.waiting.empty()) first = std::min(first, throttle.bucket.ready_at());
  }
  return first;
}

void FileServer::answer_in_turn(const PeerId& worker, const wire::FileWanted& wanted,
                                TimePoint now) {
  const auto throttle = throttles_.find(wanted.job);
  if (throttle == throttles_.end()) return answer(worker, wanted);
  auto& [bucket, waiting] = throttle->second;
  if (waiting.empty() && bucket.ready_at() <= now) return answer(worker, wanted);
  const bool is_repeated = std::any_of(waiting.begin(), waiting.end(), [&](const auto& earlier) {
    return earlier.first == worker && earlier.second.offset == wanted.offset &&
           earlier.second.hash == wanted.hash;
  });
  if (!is_repeated && waiting.size() < most_parked) waiting.emplace_back(worker, wanted);
}

void FileServer::answer(const PeerId& worker, const wire::FileWanted& wanted) {
  const auto found = entries_.find(wanted.hash);
  if (found == entries_.end() || wanted.offset > found->second.file.size) return;
  Entry& entry = found->second;
  // The file is fetched only when a worker asks, since all workers may have it in their caches.
  if (!entry.stored) entry.stored = fetcher_.want(entry.sources.rbegin()->first, entry.file);
  if (!entry.stored) {
    if (entry.parked.size() < most_parked) entry.parked[{worker, wanted.offset}] = wanted;
    return;
  }
  try {
    const std::string frame = wire::encode(read_chunk(fetcher_.path_of(wanted.hash), wanted));
    listener_.send(Port::files, worker, frame);
    const auto throttle = throttles_.find(wanted.job);
    if (throttle != throttles_.end()) throttle->second.bucket.spend(frame.size(), Clock::now());
  } catch (const Error& error) {
    fail(entry, error.what());
  }
}

void FileServer::store(const wire::FileChunk& chunk, TimePoint now) {
  const auto fetched = fetcher_.accept(chunk, now);
  if (!fetched) return;
  Entry& entry = entries_.at(fetched->hash);
  if (!fetched->error.empty()) return fail(entry, fetched->error);
  entry.stored = true;
  for (const auto& [request, wanted] : std::exchange(entry.parked, {})) {
    answer_in_turn(request.first, wanted, now);
  }
}

// Starts over, since another job that holds the file may have a good copy.
void FileServer::fail(Entry& entry, const std::string& reason) {
  const auto& [job, source] = *entry.sources.rbegin();
  failures_.push_back({source.submitter, reason});
  entry.stored = fetcher_.want(job, entry.file);
}

}  // namespace dicemill

#include "common/protocol/outflow.hpp"

#include <algorithm>
#include <tuple>

#include "common/protocol/codec.hpp"
#include "common/protocol/compression.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

// Messages up to these sizes need no place in the window.
constexpr std::size_t longest_whole = std::size_t{32} << 10U;
constexpr std::size_t longest_gentle_whole = std::size_t{2} << 10U;
constexpr std::size_t shortest_compressed = 512;
// So that a low rate limit gives a steady trickle.
constexpr std::uint64_t limited_parts_per_second = 20;
constexpr std::size_t smallest_limited_part = 512;
// Bytes that shrink to nothing still cost both sides time.
constexpr std::size_t most_gain_counted = 8;

// These depend on nothing but the job's opening, which has nothing ahead of it.
bool may_overtake(const wire::Message& message) {
  return std::holds_alternative<wire::OpenJob>(message) ||
         std::holds_alternative<wire::Distrust>(message) ||
         std::holds_alternative<wire::ResultsTaken>(message) ||
         std::holds_alternative<wire::CloseJob>(message) ||
         std::holds_alternative<wire::JobCancelled>(message);
}

}  // namespace

void Outflow::send(const wire::Message& message, TimePoint now) {
  const Channel channel{wire::job_of(message), wire::channel_name(message)};
  if ((channel.second != "tasks" && channel.second != "results") || may_overtake(message)) {
    broken_ = broken_ || !wire::send_in_frames(message, send_);
    if (std::holds_alternative<wire::OpenJob>(message) ||
        std::holds_alternative<wire::SetHints>(message)) {
      ++jobs_[channel.first].answers_due;
    }
    return learn(message, now);
  }
  std::string bytes = wire::encode(message);
  if (!streams_.contains(channel) && goes_whole(channel, bytes) && ready_at(channel) <= now) {
    return emit(channel, bytes, now);
  }
  Stream& stream = streams_[channel];
  if (stream.number == 0) stream.number = ++last_stream_;
  stream.messages.push_back(std::move(bytes));
  flush(now);
}

void Outflow::hear(const wire::Message& message, TimePoint now) {
  if (std::holds_alternative<wire::PartTaken>(message)) {
    window_.taken(now);
    flush(now);
  } else if (const auto* failed = std::get_if<wire::ItemFailed>(&message)) {
    abandon(failed->job);
    flush(now);
  } else {
    learn(message, now);
  }
}

void Outflow::learn(const wire::Message& message, TimePoint now) {
  if (const auto* news = std::get_if<wire::HintsInForce>(&message)) {
    set_hints(*news, now);
  } else if (std::holds_alternative<wire::CloseJob>(message) ||
             std::holds_alternative<wire::JobCancelled>(message)) {
    abandon(wire::job_of(message));
  } else {
    return;
  }
  flush(now);
}

void Outflow::set_hints(const wire::HintsInForce& news, TimePoint now) {
  Job& job = jobs_[news.job];
  job.channels = hints_in(news);
  job.gentle = news.gentle;
  if (news.answer && job.answers_due > 0) --job.answers_due;
  for (const Channel& channel : {Channel{news.job, "tasks"}, Channel{news.job, "results"}}) {
    if (const std::uint64_t rate = hints_of(channel).rate_limit.value_or(0); rate > 0) {
      (*buckets_)[channel].set_rate(rate, now);
    } else {
      buckets_->erase(channel);
    }
  }
  if (news.hints.empty() && !job.gentle && job.answers_due == 0) jobs_.erase(news.job);
}

void Outflow::abandon(wire::JobId job) {
  for (const Channel& channel : {Channel{job, "tasks"}, Channel{job, "results"}}) {
    buckets_->erase(channel);
    const auto stream = streams_.extract(channel);
    if (stream.empty() || stream.mapped().sent == 0) continue;
    --begun_;
    begun_bytes_ -= stream.mapped().messages.front().size();
    const wire::Part notice{.stream = stream.mapped().number, .abandoned = true};
    broken_ = broken_ || !send_(wire::encode(notice));
  }
  jobs_.erase(job);
}

const Outflow::Job& Outflow::job_of(const Channel& channel) const {
  static const Job usual;
  const auto job = jobs_.find(channel.first);
  return job == jobs_.end() ? usual : job->second;
}

const ChannelHints& Outflow::hints_of(const Channel& channel) const {
  const Channels& channels = job_of(channel).channels;
  return channel.second == "tasks" ? channels.tasks : channels.results;
}

TimePoint Outflow::ready_at(const Channel& channel) const {
  const auto bucket = buckets_->find(channel);
  const bool is_limited = bucket != buckets_->end() && hints_of(channel).rate_limit;
  return is_limited ? bucket->second.ready_at() : TimePoint::min();
}

bool Outflow::goes_whole(const Channel& channel, const std::string& message) const {
  const ChannelHints& hints = hints_of(channel);
  if (hints.compress.value_or(false)) return message.size() < shortest_compressed;
  const bool gives_way = job_of(channel).gentle && !wants_latency(hints);
  return message.size() <= (gives_way ? longest_gentle_whole : longest_whole);
}

bool Outflow::has_room(const Channel& channel, const Stream& stream) const {
  const std::string& message = stream.messages.front();
  if (stream.sent == 0) {
    if (goes_whole(channel, message)) return true;
    const bool receiver_has_room =
        begun_ < wire::most_unfinished && begun_bytes_ + message.size() <= wire::largest_unfinished;
    if (!receiver_has_room || job_of(channel).answers_due > 0) return false;
  }
  return window_.has_room(job_of(channel).gentle);
}

Outflow::Streams::iterator Outflow::choose(TimePoint now) {
  const auto rank = [this](const Streams::value_type& entry) {
    const ChannelHints& hints = hints_of(entry.first);
    return std::tuple(hints.priority.value_or(0), wants_latency(hints),
                      turns_ - entry.second.last_turn);
  };
  deadline_ = TimePoint::max();
  auto best = streams_.end();
  for (auto next = streams_.begin(); next != streams_.end(); ++next) {
    if (!has_room(next->first, next->second)) continue;
    if (const TimePoint ready = ready_at(next->first); ready > now) {
      deadline_ = std::min(deadline_, ready);
    } else if (best == streams_.end() || rank(*next) > rank(*best)) {
      best = next;
    }
  }
  return best;
}

void Outflow::flush(TimePoint now) {
  for (auto next = choose(now); next != streams_.end() && !broken_; next = choose(now)) {
    auto& [channel, stream] = *next;
    stream.last_turn = ++turns_;
    if (stream.sent == 0 && goes_whole(channel, stream.messages.front())) {
      emit(channel, stream.messages.front(), now);
      stream.messages.pop_front();
    } else {
      send_part(channel, stream, now);
    }
    if (stream.messages.empty()) streams_.erase(next);
  }
}

void Outflow::send_part(const Channel& channel, Stream& stream, TimePoint now) {
  const ChannelHints& hints = hints_of(channel);
  const bool gentle = job_of(channel).gentle;
  const std::string& message = stream.messages.front();
  std::size_t size = std::min(window_.part_size(gentle), message.size() - stream.sent);
  if (const std::uint64_t rate = hints.rate_limit.value_or(0); rate > 0) {
    size = std::min(size, std::max(rate / limited_parts_per_second, smallest_limited_part));
  }
  const bool last = stream.sent + size == message.size();
  wire::Part part{message.substr(stream.sent, size), last, stream.number};
  part.compressed = hints.compress.value_or(false) && wire::compress(part.bytes);
  window_.sent(std::max(part.bytes.size(), size / most_gain_counted), gentle, now);
  emit(channel, wire::encode(std::move(part)), now);

  if (stream.sent == 0) {
    ++begun_;
    begun_bytes_ += message.size();
  }
  stream.sent += size;
  if (!last) return;
  --begun_;
  begun_bytes_ -= message.size();
  stream.sent = 0;
  stream.messages.pop_front();
}

void Outflow::emit(const Channel& channel, std::string_view frame, TimePoint now) {
  broken_ = broken_ || !send_(frame);
  const auto bucket = buckets_->find(channel);
  if (bucket != buckets_->end()) bucket->second.spend(frame.size(), now);
}

}  // namespace dicemill

#include "common/protocol/transport/file_transfer.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <memory>
#include <system_error>

#include "common/base/error.hpp"
#include "common/base/os/descriptor.hpp"
#include "common/protocol/compression.hpp"
#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

constexpr std::size_t files_at_once = 8;
constexpr std::uint64_t usual_window = 4 * wire::chunk_size;
constexpr auto patience = std::chrono::seconds(3);
// Giving way, we rest this many times as long as it took to store a chunk.
constexpr int rest_per_work = 3;
constexpr auto longest_rest = std::chrono::milliseconds(50);
// Hashing more than this again would hold up the caller's loop.
constexpr std::uint64_t largest_rechecked = std::uint64_t{4} << 20U;

// Gives what `content_hash` does, piece by piece.
class Hasher {
 public:
  Hasher() { crypto_generichash_init(&state_, nullptr, 0, crypto_generichash_BYTES); }

  void add(std::string_view bytes) {
    crypto_generichash_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()),
                              bytes.size());
  }
  std::string finish() {
    std::array<unsigned char, crypto_generichash_BYTES> hash{};
    crypto_generichash_final(&state_, hash.data(), hash.size());
    return fmt::format("{:02x}", fmt::join(hash, ""));
  }

 private:
  crypto_generichash_state state_{};
};

std::string read_piece(const fs::path& path, std::uint64_t offset) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(wire::chunk_size, '\0');
  std::size_t size = 0;
  while (file) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        file.get(), bytes.data() + size, bytes.size() - size, static_cast<off_t>(offset + size)));
    if (count < 0) break;
    size += static_cast<std::size_t>(count);
    if (count > 0 && size < bytes.size()) continue;
    bytes.resize(size);
    return bytes;
  }
  throw InputError("cannot read {}: {}", path.string(), std::generic_category().message(errno));
}

bool holds(const fs::path& path, const wire::FileRef& file) {
  std::error_code missing;
  if (fs::file_size(path, missing) != file.size || missing) return false;
  try {
    return file.size > largest_rechecked || describe_file(file.name, path).hash == file.hash;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

wire::FileRef describe_file(const std::string& name, const fs::path& path) {
  Hasher hasher;
  std::uint64_t size = 0;
  while (true) {
    const std::string piece = read_piece(path, size);
    hasher.add(piece);
    size += piece.size();
    if (piece.size() < wire::chunk_size)
      return {name, hasher.finish(), size, access(path.c_str(), X_OK) == 0};
  }
}

wire::FileChunk read_chunk(const fs::path& path, const wire::FileWanted& wanted) {
  wire::FileChunk chunk{wanted.job, wanted.hash, wanted.offset, read_piece(path, wanted.offset)};
  chunk.compressed = wanted.compress && wire::compress(chunk.bytes);
  return chunk;
}

class FileFetcher::Download {
 public:
  Download(wire::JobId job, wire::FileRef file) : job_(job), file_(std::move(file)) {}

  [[nodiscard]] const std::string& hash() const { return file_.hash; }

  [[nodiscard]] wire::JobId job() const { return job_; }

  [[nodiscard]] bool is_large() const { return file_.size > wire::chunk_size; }

  void ask(const Channel& channel, bool narrow, TimePoint now,
           std::vector<wire::FileWanted>& requests) {
    const std::uint64_t window = narrow ? wire::chunk_size : usual_window;
    if (asked_ == received_ || now - last_progress_ > patience) {
      asked_ = received_;
      last_progress_ = now;
    }
    // An empty file is one empty chunk.
    while ((asked_ < file_.size || asked_ == 0) && asked_ - received_ < window) {
      requests.push_back({job_, file_.hash, asked_, channel.hints.compress.value_or(false)});
      asked_ += wire::chunk_size;
    }
  }

  /// Returns true once the file is in its place.
  bool add(const wire::FileChunk& chunk, const fs::path& place, bool is_durable, TimePoint now) {
    if (chunk.offset != received_) return false;
    const std::string plain = chunk.compressed ? wire::decompress(chunk.bytes) : "";
    const std::string& bytes = chunk.compressed ? plain : chunk.bytes;
    if (bytes.size() != std::min<std::uint64_t>(wire::chunk_size, file_.size - received_)) {
      throw_changed();
    }
    if (!draft_) draft_ = std::make_unique<AtomicFile>(place);
    draft_->write(bytes);
    hasher_.add(bytes);
    received_ += bytes.size();
    asked_ = std::max(asked_, received_);
    last_progress_ = now;
    if (received_ < file_.size) return false;

    if (hasher_.finish() != file_.hash) throw_changed();
    if (is_durable) draft_->sync();
    draft_->move_into_place();
    return true;
  }

  [[nodiscard]] const std::string& name() const { return file_.name; }

 private:
  [[noreturn]] static void throw_changed() { throw Error("it has changed since the job began"); }

  Hasher hasher_;
  wire::JobId job_;
  wire::FileRef file_;
  std::unique_ptr<AtomicFile> draft_;
  std::uint64_t asked_ = 0;
  std::uint64_t received_ = 0;
  TimePoint last_progress_;
};

FileFetcher::FileFetcher(fs::path folder, bool is_durable)
    : folder_(std::move(folder)), is_durable_(is_durable) {}

FileFetcher::~FileFetcher() = default;

bool FileFetcher::want(wire::JobId job, const wire::FileRef& file) {
  if (is_fetching(file.hash)) return false;
  if (holds(path_of(file.hash), file)) return true;
  downloads_.emplace_back(job, file);
  return false;
}

bool FileFetcher::is_fetching(const std::string& hash) const {
  return std::any_of(downloads_.begin(), downloads_.end(),
                     [&](const Download& download) { return download.hash() == hash; });
}

void FileFetcher::forget(const std::string& hash) {
  downloads_.remove_if([&](const Download& download) { return download.hash() == hash; });
}

void FileFetcher::follow(const wire::HintsInForce& news, TimePoint now) {
  Channel& channel = channels_[news.job];
  channel.hints = hints_in(news).files;
  channel.narrow = news.gentle || wants_latency(channel.hints) || channel.hints.rate_limit;
  channel.bucket.set_rate(channel.hints.rate_limit.value_or(0), now);
}

const FileFetcher::Channel& FileFetcher::channel_of(wire::JobId job) const {
  static const Channel usual;
  const auto channel = channels_.find(job);
  return channel == channels_.end() ? usual : channel->second;
}

std::vector<wire::FileWanted> FileFetcher::requests(TimePoint now) {
  // A job under a rate limit leaves room for others, whatever its priority.
  int highest = std::numeric_limits<int>::min();
  for (const Download& download : downloads_) {
    const ChannelHints& hints = channel_of(download.job()).hints;
    if (!hints.rate_limit) highest = std::max(highest, hints.priority.value_or(0));
  }
  deadline_ = TimePoint::max();
  std::vector<wire::FileWanted> wanted;
  std::map<wire::JobId, std::size_t> counts;
  for (Download& download : downloads_) {
    const Channel& channel = channel_of(download.job());
    const bool gives_way = gives_way_ && download.is_large();
    const bool narrow = channel.narrow || gives_way;
    if (channel.hints.priority.value_or(0) < highest ||
        ++counts[download.job()] > (narrow ? 1 : files_at_once)) {
      continue;
    }
    const TimePoint ready = std::max(channel.bucket.ready_at(), gives_way ? rested_at_ : now);
    if (ready > now) {
      deadline_ = std::min(deadline_, ready);
    } else {
      download.ask(channel, narrow, now, wanted);
    }
  }
  return wanted;
}

std::optional<FileFetcher::Fetched> FileFetcher::accept(const wire::FileChunk& chunk,
                                                        TimePoint now) {
  const auto download = std::find_if(downloads_.begin(), downloads_.end(),
                                     [&](const Download& one) { return one.hash() == chunk.hash; });
  if (download == downloads_.end()) return std::nullopt;
  if (const auto channel = channels_.find(download->job()); channel != channels_.end()) {
    channel->second.bucket.spend(chunk.bytes.size(), now);
  }
  Fetched fetched{chunk.hash};
  try {
    const TimePoint start = Clock::now();
    const bool is_whole = download->add(chunk, path_of(chunk.hash), is_durable_, now);
    rested_at_ =
        now + std::min<Duration>((1 + rest_per_work) * (Clock::now() - start), longest_rest);
    if (!is_whole) return std::nullopt;
  } catch (const std::runtime_error& error) {
    fetched.error = fmt::format("the file {} did not arrive: {}", download->name(), error.what());
  }
  downloads_.erase(download);
  return fetched;
}

}  // namespace dicemill

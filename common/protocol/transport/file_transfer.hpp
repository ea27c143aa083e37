#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/os/files.hpp"
#include "common/protocol/flow.hpp"
#include "common/protocol/messages.hpp"
#include "dicemill/channels.hpp"

namespace dicemill {

/// Hashes a file without holding all of it. Throws an InputError if it cannot be read.
wire::FileRef describe_file(const std::string& name, const fs::path& path);

/// The answer to a request for a piece of this file. Throws an Error if it cannot be read.
wire::FileChunk read_chunk(const fs::path& path, const wire::FileWanted& wanted);

/// Brings files into a folder, where each is named by its hash and appears only once it is whole
/// and verified. The caller carries the requests and the chunks.
class FileFetcher {
 public:
  struct Fetched {
    std::string hash;
    /// Empty if the file is now in the folder.
    std::string error;
  };

  /// With `is_durable`, a file appears only once the disk has it.
  explicit FileFetcher(fs::path folder, bool is_durable = false);
  FileFetcher(const FileFetcher&) = delete;
  FileFetcher& operator=(const FileFetcher&) = delete;
  ~FileFetcher();

  [[nodiscard]] fs::path path_of(const std::string& hash) const { return folder_ / hash; }

  /// Returns true if the file is here already, and starts to fetch it otherwise.
  bool want(wire::JobId job, const wire::FileRef& file);
  [[nodiscard]] bool is_fetching(const std::string& hash) const;
  void forget(const std::string& hash);

  /// Follows the hints of the job's `files` channel, until `close_job`.
  void follow(const wire::HintsInForce& news, TimePoint now);
  void close_job(wire::JobId job) { channels_.erase(job); }
  void close_all_jobs() { channels_.clear(); }
  /// While other work runs here, chunks come one at a time, with a rest after each.
  void give_way(bool gives_way) { gives_way_ = gives_way; }
  /// When a rate limit, or the end of a rest, allows more `requests`.
  [[nodiscard]] TimePoint deadline() const { return deadline_; }

  /// What to ask for now. Few chunks are under way at once; those that do not come are asked again.
  std::vector<wire::FileWanted> requests(TimePoint now);
  /// Passes over a chunk that is not the next of its file.
  std::optional<Fetched> accept(const wire::FileChunk& chunk, TimePoint now);

 private:
  class Download;
  struct Channel {
    ChannelHints hints;
    /// It has one chunk under way at a time.
    bool narrow = false;
    TokenBucket bucket;
  };

  [[nodiscard]] const Channel& channel_of(wire::JobId job) const;

  fs::path folder_;
  bool is_durable_;
  std::list<Download> downloads_;
  std::map<wire::JobId, Channel> channels_;
  TimePoint deadline_ = TimePoint::max();
  bool gives_way_ = false;
  TimePoint rested_at_;
};

}  // namespace dicemill

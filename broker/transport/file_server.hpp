#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "broker/scheduler/actions.hpp"
#include "common/protocol/transport/file_transfer.hpp"

namespace dicemill {

/// Holds the files of the open jobs: it fetches each from a submitter once, when a worker first
/// asks for it.
class FileServer {
 public:
  /// A submitter whose file could not be fetched or read.
  struct Failure {
    PeerId submitter;
    std::string reason;
  };

  /// Empties the folder, now and at its end.
  FileServer(fs::path folder, Listener& listener);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer();

  void keep(const action::KeepFiles& order);
  void follow(const wire::HintsInForce& news, TimePoint now);
  void release(wire::JobId job);

  /// Answers what waits on the files socket, and asks submitters for more.
  std::vector<Failure> serve(TimePoint now);
  /// When a rate limit lets `serve` do more.
  [[nodiscard]] TimePoint deadline() const;

 private:
  /// A submitter that has the file.
  struct Source {
    PeerId submitter;
    wire::JobId submitted_as = 0;
  };
  struct Entry {
    wire::FileRef file;
    std::map<wire::JobId, Source> sources;
    bool stored = false;
    /// Requests that came before the file did, by worker and offset.
    std::map<std::pair<PeerId, std::uint64_t>, wire::FileWanted> parked;
  };
  /// A job's rate limit, which all workers share, and the requests that wait for it.
  struct Throttle {
    TokenBucket bucket;
    std::deque<std::pair<PeerId, wire::FileWanted>> waiting;
  };

  void answer_in_turn(const PeerId& worker, const wire::FileWanted& wanted, TimePoint now);
  void answer(const PeerId& worker, const wire::FileWanted& wanted);
  void store(const wire::FileChunk& chunk, TimePoint now);
  void fail(Entry& entry, const std::string& reason);

  fs::path folder_;
  Listener& listener_;
  FileFetcher fetcher_;
  std::map<std::string, Entry> entries_;
  std::map<wire::JobId, Throttle> throttles_;
  std::vector<Failure> failures_;
};

}  // namespace dicemill

#pragma once

#include <deque>
#include <list>
#include <optional>
#include <set>
#include <vector>

#include "common/protocol/transport/dialer.hpp"
#include "common/protocol/transport/file_transfer.hpp"
#include "worker/confinement.hpp"
#include "worker/files/fetch_claims.hpp"
#include "worker/files/file_cache.hpp"

namespace dicemill {

/// Holds back each order to load a job until its files are in the worker's cache.
class JobFiles {
 public:
  struct Ready {
    wire::LoadJob order;
    /// Empty unless a file could not be had.
    std::string error;
  };

  JobFiles(Network& network, Token token, const Confinement& confinement);

  void fetch(const wire::LoadJob& order);
  void follow(const wire::HintsInForce& news) { fetcher_.follow(news, Clock::now()); }
  void close_job(wire::JobId job);
  void reset();

  /// Asks the broker for chunks, stores those that came, and returns the orders that wait no more.
  std::vector<Ready> poll(TimePoint now, bool may_fetch);
  void add_to(Waiting& waiting);

 private:
  struct Held {
    Ready ready;
    std::set<std::string> missing;
    bool has_room = false;
    /// The files that we have neither found in the cache nor begun to fetch.
    std::deque<wire::FileRef> to_find;
  };

  void find_room(Held& held);
  void find_files(Held& held, TimePoint now);
  void store(const std::string& frame, TimePoint now);
  void forget_unwanted(const std::set<std::string>& hashes);

  Network& network_;
  Token token_;
  FileCache cache_;
  FileFetcher fetcher_;
  FetchClaims claims_;
  TimePoint next_look_for_room_;
  TimePoint next_poll_ = TimePoint::max();
  std::optional<Dialer> dialer_;
  std::list<Held> held_;
  /// The jobs that have all their files.
  std::set<wire::JobId> running_;
};

}  // namespace dicemill

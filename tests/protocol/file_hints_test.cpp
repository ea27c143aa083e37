#include <doctest/doctest.h>

#include "common/protocol/hints.hpp"
#include "common/protocol/transport/file_transfer.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

struct TwoDownloads {
  TwoDownloads() {
    for (const wire::JobId job : {1U, 2U}) {
      write_file(source(job), std::string(8 * wire::chunk_size, static_cast<char>(job)));
      fetcher.want(job, describe_file("data", source(job)));
    }
  }
  [[nodiscard]] fs::path source(wire::JobId job) const {
    return folder.path() / std::to_string(job);
  }
  void hint(wire::JobId job, const ChannelHints& files) {
    fetcher.follow({job, list_hints({.files = files})}, now);
  }
  /// Answers what is asked now. Returns the job of each request.
  std::string turn() {
    std::string jobs;
    for (const auto& wanted : fetcher.requests(now)) {
      jobs += std::to_string(wanted.job);
      const wire::FileChunk chunk = read_chunk(source(wanted.job), wanted);
      bytes += chunk.bytes.size();
      if (const auto fetched = fetcher.accept(chunk, now)) CHECK(fetched->error.empty());
    }
    return jobs;
  }

  TemporaryDirectory folder;
  FileFetcher fetcher{folder.path()};
  TimePoint now = TimePoint() + 1h;
  std::size_t bytes = 0;
};

TEST_CASE_FIXTURE(TwoDownloads, "files of a higher priority come first, and may come compressed") {
  hint(2, {.compress = true, .priority = 1});
  CHECK(turn() == "2222");
  CHECK(turn() == "2222");
  CHECK(bytes < 1000);
  CHECK(turn() == "1111");
}

TEST_CASE_FIXTURE(TwoDownloads, "files in latency mode, or under a limit, come a chunk at a time") {
  hint(1, {.mode = ChannelMode::latency});
  hint(2, {.rate_limit = wire::chunk_size, .priority = 1});
  CHECK(turn() == "12");
  CHECK(turn() == "1");
  CHECK(fetcher.deadline() == now + 1s);
  now += 1s;
  CHECK(turn() == "12");
}

TEST_CASE_FIXTURE(TwoDownloads,
                  "beside other work, large files come a chunk at a time, with rests") {
  fetcher.give_way(true);
  CHECK(turn() == "12");
  CHECK(turn().empty());
  CHECK(fetcher.deadline() > now);
  now = fetcher.deadline();
  CHECK(turn() == "12");
  fetcher.give_way(false);
  CHECK(turn() == "11112222");
}

}  // namespace
}  // namespace dicemill

#include "common/protocol/transport/file_transfer.hpp"

#include <doctest/doctest.h>

#include "common/base/hash.hpp"

namespace dicemill {
namespace {

struct Transfer {
  Transfer() {
    write_file(source, content);
    file = describe_file("mesh", source);
    REQUIRE_FALSE(fetcher.want(1, file));
  }

  std::string finish() {
    while (true) {
      const auto requests = fetcher.requests(now);
      REQUIRE_FALSE(requests.empty());
      CHECK(requests.size() <= 4);
      for (const auto& request : requests) {
        if (const auto end = fetcher.accept(read_chunk(source, request), now)) return end->error;
      }
    }
  }

  TemporaryDirectory from;
  TemporaryDirectory to;
  fs::path source = from.path() / "mesh";
  std::string content = std::string(6 * wire::chunk_size, 'm') + "end";
  wire::FileRef file;
  FileFetcher fetcher{to.path()};
  TimePoint now;
};

TEST_CASE_FIXTURE(Transfer, "a file arrives in chunks, under its content's hash, once") {
  CHECK(finish().empty());
  CHECK((read_file(to.path() / content_hash(content)) == content));
  CHECK(fetcher.want(2, file));
}

TEST_CASE_FIXTURE(Transfer, "a lost chunk is asked for again") {
  const auto requests = fetcher.requests(now);
  fetcher.accept(read_chunk(source, requests.at(1)), now);
  CHECK(fetcher.requests(now).empty());
  now += std::chrono::seconds(4);
  CHECK(finish().empty());
}

TEST_CASE_FIXTURE(Transfer, "wrong content leaves no file") {
  SUBCASE("changed") { content[5] = 'x'; }
  SUBCASE("cut short") { content.resize(wire::chunk_size + 1); }
  write_file(source, content);
  CHECK(finish() == "the file mesh did not arrive: it has changed since the job began");
  CHECK(fs::is_empty(to.path()));
}

}  // namespace
}  // namespace dicemill

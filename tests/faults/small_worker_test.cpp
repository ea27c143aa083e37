#include "common/client/watcher.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

TEST_CASE("a worker in Python, written from the protocol's page, completes work") {
  const LocalBroker broker;
  // Debian's own Python is the one that sees python3-zmq and python3-msgpack.
  Child worker(
      {.arguments = {"/usr/bin/python3", DICEMILL_SOURCE_DIR "/tests/faults/small_worker.py",
                     format_token(broker.token(Role::worker))}});
  eventually(
      [&] { return worker.poll() || !query_status(broker.token(Role::watch)).workers.empty(); });
  REQUIRE_FALSE(worker.poll());

  std::string data;
  for (int number = 0; data.size() <= 2 * wire::chunk_size; ++number)
    data += std::to_string(number);
  const TemporaryDirectory folder;
  write_file(folder.path() / "data", data);
  Client client(broker.token(Role::submit));
  const JobId job = client.open_job("slices");
  client.add_variant(job, {{"python"}, {{"data", folder.path() / "data"}}});

  // The second payload travels in parts, and so do its results.
  for (const BatchRequest& batch :
       {BatchRequest{"bytes: ", data.size()}, BatchRequest{std::string(1'000'000, '\xff'), 3}}) {
    client.submit(job, batch);
    for (const auto& result : collect(client, batch.items)) {
      CHECK(result.worker == "small");
      CHECK(
          (result.result == batch.payload + data.substr(result.range.begin, result.range.size())));
    }
  }
}

}  // namespace
}  // namespace dicemill

#include "common/protocol/outflow.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <random>

#include "common/base/os/process.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/compression.hpp"
#include "common/protocol/hints.hpp"
#include "common/protocol/transport/waiting.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill::wire {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

// One direction of a link in simulated time: frames queue for it, and answers come straight back.
struct SimulatedLink {
  void hint(JobId job, const ChannelHints& tasks, bool gentle = false) {
    outflow.hear(HintsInForce{job, list_hints({.tasks = tasks}), gentle}, now);
  }
  void send(JobId job, std::size_t size, BatchId batch = 1) {
    outflow.send(OpenBatch{job, batch, std::string(size, 'x')}, now);
  }

  void run(Duration time) {
    for (const TimePoint end = now + time; now < end;) {
      now = std::min({end, outflow.deadline(), frames.empty() ? end : frames.front().first});
      outflow.flush(now);
      if (frames.empty() || frames.front().first > now) continue;
      std::optional<Message> message = decode(frames.front().second);
      frames.pop_front();
      if (const auto* part = std::get_if<Part>(&*message)) {
        if (wants_answer(*part)) outflow.hear(PartTaken{}, now);
        message = assembler.add(*part);
      }
      if (const auto* batch = message ? std::get_if<OpenBatch>(&*message) : nullptr) {
        CHECK(batch->payload.find_first_not_of('x') == std::string::npos);
        arrived.emplace_back(batch->job, batch->batch);
      }
    }
  }

  bool carry(std::string_view frame) {
    bytes += frame.size();
    free_at = std::max(free_at, now) + frame.size() * per_byte;
    frames.emplace_back(free_at + delay, frame);
    return true;
  }

  using Arrivals = std::vector<std::pair<JobId, BatchId>>;
  /// 100 Mbit/s.
  Duration per_byte = 80ns;
  Duration delay = 200us;
  TimePoint now = TimePoint() + 1h;
  TimePoint free_at;
  std::size_t bytes = 0;
  std::deque<std::pair<TimePoint, std::string>> frames;
  Assembler assembler;
  Arrivals arrived;
  std::shared_ptr<Outflow::Buckets> buckets = std::make_shared<Outflow::Buckets>();
  Outflow outflow{[this](std::string_view frame) { return carry(frame); }, buckets};
};

TEST_CASE_FIXTURE(SimulatedLink, "a short message passes other jobs' long ones, but not its own") {
  send(1, 4 * mebibyte);
  send(1, 10, 2);
  send(2, 10);
  CHECK(frames.back().second == encode(OpenBatch{2, 1, std::string(10, 'x')}));
  run(1s);
  CHECK(arrived == Arrivals{{2, 1}, {1, 1}, {1, 2}});
  CHECK(outflow.is_empty());
}

TEST_CASE_FIXTURE(SimulatedLink, "a higher priority goes first, and equal ones take turns") {
  hint(3, {.priority = 1});
  send(1, 8 * mebibyte);
  send(2, mebibyte);
  send(3, 4 * mebibyte);
  run(2s);
  CHECK(arrived == Arrivals{{3, 1}, {2, 1}, {1, 1}});
}

TEST_CASE_FIXTURE(SimulatedLink, "a gentle job fills the link, and keeps its queue short") {
  SUBCASE("on a slow link") {}
  SUBCASE("on a fast and long one") {
    per_byte = 8ns;
    delay = 1ms;
  }
  hint(1, {}, true);
  send(1, 20 * mebibyte);
  run(100ms);
  const std::size_t before = bytes;
  for (int look = 0; look < 50; ++look) {
    run(1ms);
    CHECK(free_at - now < 2ms);
  }
  CHECK((bytes - before) * per_byte > 40ms);

  hint(1, {}, false);
  CHECK(free_at - now > 2ms);
}

TEST_CASE_FIXTURE(SimulatedLink, "a rate limit holds, is shared, and can be lifted midway") {
  const ChannelHints limited{.rate_limit = 100'000};
  hint(1, limited);
  send(1, mebibyte);
  run(2s);
  CHECK(bytes == doctest::Approx(200'000).epsilon(0.05));

  std::size_t others = 0;
  Outflow other([&](std::string_view frame) { return others += frame.size(), true; }, buckets);
  other.hear(HintsInForce{1, list_hints({.tasks = limited})}, now);
  other.send(OpenBatch{1, 1, "short"}, now);
  CHECK(others == 0);
  CHECK(other.deadline() == outflow.deadline());

  hint(1, {});
  run(100ms);
  CHECK(arrived == Arrivals{{1, 1}});
}

TEST_CASE_FIXTURE(SimulatedLink, "compression shrinks what it can, and leaves the rest") {
  hint(1, {.compress = true});
  send(1, mebibyte);
  run(1s);
  CHECK(arrived.size() == 1);
  CHECK(bytes < mebibyte / 100);

  std::string noise(1000, '\0');
  std::generate(noise.begin(), noise.end(), std::mt19937(1));
  CHECK_FALSE(compress(noise));
}

TEST_CASE("compressed bytes cannot hold more than a chunk") {
  std::string bomb(chunk_size + 1, '\0');
  REQUIRE(compress(bomb));
  CHECK_THROWS_AS(decompress(bomb), Malformed);
  CHECK_THROWS_AS(decompress("not zstd"), Malformed);
  std::string twice(chunk_size, '\0');
  REQUIRE(compress(twice));
  CHECK_THROWS_AS(decompress(twice + twice), Malformed);
}

TEST_CASE("a peer cannot begin messages without end") {
  Assembler assembler;
  for (std::uint64_t stream = 0; stream <= most_unfinished; ++stream)
    assembler.add({"", false, stream});
  CHECK_THROWS_AS(assembler.add({"", false, most_unfinished + 1}), Malformed);
}

TEST_CASE_FIXTURE(SimulatedLink, "a closed job's messages go no further") {
  send(1, 8 * mebibyte);
  send(2, mebibyte);
  outflow.send(CloseJob{1}, now);
  run(1s);
  CHECK(arrived == Arrivals{{2, 1}});
  CHECK(bytes < 4 * mebibyte);
  CHECK(outflow.is_empty());
}

TEST_CASE_FIXTURE(SimulatedLink, "a new job's long messages wait for its hints") {
  outflow.send(OpenJob{1}, now);
  send(1, mebibyte);
  run(1s);
  CHECK(arrived.empty());
  outflow.hear(HintsInForce{.job = 1, .answer = true}, now);
  run(1s);
  CHECK(arrived.size() == 1);
}

TEST_CASE("a wait that spins does not sleep") {
  const auto sleeps = [](Duration spin) {
    const Pipe never;
    Waiting waiting;
    waiting.on_readable(never.read_end.get());
    waiting.until(Clock::now() + 2ms);
    waiting.spin_for(spin);
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_THREAD, &before);
    waiting.wait();
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw > before.ru_nvcsw;
  };
  CHECK(eventually([&] { return sleeps(0s); }));
  CHECK(eventually([&] { return !sleeps(1s); }));
}

}  // namespace
}  // namespace dicemill::wire

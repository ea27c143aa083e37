// A large file goes to four workers, each with a cache of its own, while another job runs one short
// command after another. Then a second job ships the same file. The optional argument is its size.
#include <list>
#include <random>

#include "bench/peak_memory.hpp"
#include "bench/report.hpp"
#include "common/base/clock.hpp"
#include "common/base/units.hpp"
#include "common/client/client.hpp"
#include "programs/load.hpp"
#include "programs/map_format.hpp"

namespace dicemill {
namespace {

constexpr int file_workers = 4;

void write_noise(const fs::path& path, std::uint64_t size) {
  std::ofstream file(path, std::ios::binary);
  std::mt19937_64 random(std::random_device{}());
  std::vector<std::uint64_t> block(1U << 17U);
  for (std::uint64_t left = size; left > 0;) {
    std::generate(block.begin(), block.end(), std::ref(random));
    const std::uint64_t count = std::min<std::uint64_t>(left, block.size() * sizeof block[0]);
    file.write(reinterpret_cast<const char*>(block.data()), static_cast<std::streamsize>(count));
    left -= count;
  }
  if (!file.flush()) throw Error("cannot write {}", path.string());
}

class FileBench {
 public:
  explicit FileBench(std::uint64_t size) : size_(size) {
    write_noise(folder_.path() / "large", size);
    for (int i = 0; i < file_workers; ++i) {
      const std::string name = fmt::format("worker-{}", i);
      workers_.emplace_back(
          broker_, name, std::vector<std::string>{"--device=cpu", "--threads=1"},
          std::vector<std::string>{"PATH=/usr/bin:/bin",
                                   "XDG_CACHE_HOME=" + (folder_.path() / name).string()});
    }
    write_file(folder_.path() / manifest_name, map_manifest);
    client_.add_variant(job_, {{"cpu"}, {{manifest_name, folder_.path() / manifest_name}}, true});
  }

  bool measure() {
    std::vector<double> alone(200);
    std::generate(alone.begin(), alone.end(), [this] { return round_trip(); });
    std::sort(alone.begin(), alone.end());
    const TimePoint start = Clock::now();
    std::vector<double> beside = ship();
    const double seconds = in_seconds(Clock::now() - start);
    std::sort(beside.begin(), beside.end());
    ship();

    fmt::print("  {} reached {} workers in {:.1f} s\n", size_text(size_), file_workers, seconds);
    fmt::print(
        "  round trip: median {:.2f} ms alone; meanwhile {:.2f} ms, and {:.1f} ms at worst of {}\n",
        alone[alone.size() / 2], beside[beside.size() / 2], beside.back(), beside.size());
    fmt::print("  {} took over 20 ms\n",
               beside.end() - std::upper_bound(beside.begin(), beside.end(), 20.0));
    double most = 0;
    for (TestWorker& worker : workers_) most = std::max(most, copies_written(worker.process()));
    Report report;
    report.below("copies that a worker took, over two jobs", most, 1.1);
    report.below("copies that the broker took, over two jobs", copies_written(broker_.process()),
                 1.1);
    report.below("MB in the largest process", megabytes_, 200);
    report.below("ms of another job's round trip, 99th percentile",
                 beside[beside.size() * 99 / 100], 20);
    return report.all_met();
  }

 private:
  // In milliseconds.
  double round_trip() {
    const TimePoint start = Clock::now();
    client_.submit(
        job_, {.payload = pack_order({}), .items = 1, .inputs = {pack_command({1, {"true"}})}});
    while (const auto event = client_.next(std::chrono::seconds(30))) {
      if (std::holds_alternative<RangeResult>(*event))
        return 1000 * in_seconds(Clock::now() - start);
    }
    throw Error("the other job got no answer");
  }

  // Ships the file with `map`, whose input stays open until every worker has it. Returns the other
  // job's round trips during that time.
  std::vector<double> ship() {
    Pipe input;
    const Capture out;
    Child map({.arguments = {DICEMILL_PROGRAM, "map", "--farm", broker_.token("submit"), "--file",
                             "large", "--", "stat", "-L", "--format=%s"},
               .directory = folder_.path(),
               .descriptors = {input.read_end.get(), out.descriptor(), 2}});
    write_all(input.write_end.get(), "large\n");
    std::vector<double> trips;
    while (trips.empty() || out.text().empty() || !all_have_it()) {
      if (map.poll()) throw Error("`dicemill map` ended early");
      trips.push_back(round_trip());
    }
    megabytes_ = std::max(megabytes_, peak_megabytes());
    input.write_end = Descriptor();
    // The broker frees the file as the job ends.
    while (!map.poll()) trips.push_back(round_trip());
    trips.push_back(round_trip());
    if (out.text() != fmt::format("{}\n", size_)) throw Error("the command printed {}", out.text());
    return trips;
  }

  bool all_have_it() {
    return std::all_of(workers_.begin(), workers_.end(), [this](TestWorker& worker) {
      return copies_written(worker.process()) >= 1;
    });
  }

  [[nodiscard]] double copies_written(const Child& process) const {
    // Read the count of the main thread, which stores the chunks. The process's own count would
    // include what its children wrote.
    const std::string file = fmt::format("task/{}/io", process.id());
    return process_figure(process.id(), file, "wchar:") / static_cast<double>(size_);
  }

  std::uint64_t size_;
  TemporaryDirectory folder_;
  TestBroker broker_;
  std::list<TestWorker> workers_;
  Client client_{parse_token(broker_.token("submit"))};
  JobId job_ = client_.open_job("round-trips", {.once = true});
  double megabytes_ = 0;
};

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {
  try {
    dicemill::FileBench bench(dicemill::parse_size(argc > 1 ? argv[1] : "1G", "SIZE"));
    return bench.measure() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

// The peers' tasks through the public TaskFarm with its default options: a broker and two sandboxed
// workers of one thread each, over TCP on loopback.

#include <cstring>
#include <dicemill/tasks.hpp>
#include <nlohmann/json.hpp>

#include "bench/peers/workload.hpp"
#include "common/base/error.hpp"
#include "tests/support/farm.hpp"

namespace dicemill::peers {
namespace {

/// Tasks under way. With one `submit` for each, that is as many as the floor has without spinning.
constexpr std::uint64_t single_window = 2048;
constexpr std::uint64_t spin_window = 256;
constexpr std::size_t large_batch = 16384;

/// Submits tasks in batches of one size, and what is left once no other answer is due.
class Submitter {
 public:
  Submitter(TaskFarm& farm, std::size_t batch_size) : farm_(farm), batch_size_(batch_size) {}

  void submit(const Task& task) {
    batch_.emplace_back(reinterpret_cast<const char*>(&task), sizeof task);
    if (batch_.size() == batch_size_) farm_.submit(std::exchange(batch_, {}));
  }

  std::uint64_t next_answer() {
    if (farm_.pending() == 0) farm_.submit(std::exchange(batch_, {}));
    const auto result = farm_.next(std::chrono::seconds(20));
    if (!result) throw Error("no answer came for 20 s");
    std::uint64_t number = 0;
    if (result->bytes.size() != sizeof number) throw Error("a task failed: {}", result->failure);
    std::memcpy(&number, result->bytes.data(), sizeof number);
    return number;
  }

 private:
  TaskFarm& farm_;
  std::size_t batch_size_;
  std::vector<std::string> batch_;
};

nlohmann::json measure_farm(const std::string& name) {
  const TestBroker broker;
  const TestWorker first(broker, "first");
  const TestWorker second(broker, "second");
  const fs::path server = TASK_SERVER;
  TaskFarm farm({.command = {"./" + server.filename().string()},
                 .files = {server.filename()},
                 .folder = server.parent_path()},
                {.farm = broker.token("submit")});
  const auto measure = [&](std::size_t batch_size, std::uint64_t window) {
    Submitter submitter(farm, batch_size);
    return nlohmann::json::parse(TaskTimer(submitter).measure(name, window));
  };

  if (name != "noop") return measure(1, spin_window);
  nlohmann::json figures = measure(large_batch, 4 * large_batch);
  figures["singly_per_second"] = measure(1, single_window).at("tasks_per_second");
  return figures;
}

}  // namespace
}  // namespace dicemill::peers

int main(int argc, char** argv) {
  try {
    if (argc != 2 || !dicemill::peers::is_task_case(argv[1])) {
      throw dicemill::Error("usage: bench_tasks noop | roundtrip | spin");
    }
    std::puts(dicemill::peers::measure_farm(argv[1]).dump().c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

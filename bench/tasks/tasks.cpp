// Runs the peers' tasks through the public TaskFarm with its default options: a broker and two
// sandboxed workers of one thread each, over TCP on loopback.

#include <cstring>
#include <dicemill/tasks.hpp>
#include <memory>

#include "bench/peers/workload.hpp"
#include "common/base/error.hpp"
#include "tests/support/farm.hpp"

namespace dicemill::peers {
namespace {

class Submitter {
 public:
  Submitter(const fs::path& server, const std::string& token)
      : farm_({.command = {"./" + server.filename().string()},
               .files = {server.filename()},
               .folder = server.parent_path()},
              {.farm = token}) {}

  void submit(const std::vector<Task>& tasks) {
    std::vector<std::string> batch;
    batch.reserve(tasks.size());
    for (const Task& task : tasks) {
      batch.emplace_back(reinterpret_cast<const char*>(&task), sizeof task);
    }
    farm_.submit(std::move(batch));
  }

  Answers next_answers() {
    const auto result = farm_.next(std::chrono::seconds(20));
    if (!result) throw Error("no answer came for 20 s");
    std::uint64_t number = 0;
    if (result->bytes.size() != sizeof number) throw Error("a task failed: {}", result->failure);
    std::memcpy(&number, result->bytes.data(), sizeof number);
    return {.count = 1, .sum = number};
  }

 private:
  TaskFarm farm_;
};

std::string measure_farm() {
  const TestBroker broker;
  const TestWorker first(broker, "first");
  const TestWorker second(broker, "second");
  const std::string token = broker.token("submit");
  return measure_tasks(
      [&](const Stream& /*stream*/) { return std::make_unique<Submitter>(TASK_SERVER, token); });
}

}  // namespace
}  // namespace dicemill::peers

int main(int argc, char** /*argv*/) {
  try {
    if (argc != 1) throw dicemill::Error("usage: bench/run tasks");
    std::puts(dicemill::peers::measure_farm().c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

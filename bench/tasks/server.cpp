// The program that bench_tasks ships: it does what the peers' workers do.

#include <dicemill/serve.h>

#include "bench/peers/workload.hpp"

int main() {
  dicemill_task request{};
  while (dicemill_next_task(&request) != 0) {
    dicemill::peers::Task task;
    if (request.size != sizeof task) return 1;
    memcpy(&task, request.bytes, sizeof task);
    const std::uint64_t answer = dicemill::peers::perform(task);
    dicemill_answer(&request, &answer, sizeof answer);
  }
}

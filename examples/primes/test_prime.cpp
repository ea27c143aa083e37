// The server: each task is an odd number, and its answer is that number if it is prime.
#include <dicemill/serve.h>

int main() {
  dicemill_task task = {};
  while (dicemill_next_task(&task)) {
    uint64_t number = 0;
    memcpy(&number, task.bytes, sizeof number);
    uint64_t divisor = 3;
    while (divisor * divisor <= number && number % divisor != 0) divisor += 2;
    dicemill_answer(&task, &number, divisor * divisor > number ? sizeof number : 0);
  }
}

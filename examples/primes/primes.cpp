// Searches a farm for a prime above 10^12: it keeps the farm fed, and stops at the first it hears
// of.
#include <cstring>
#include <dicemill/tasks.hpp>
#include <iostream>

int main(int, char** argv) {
  try {
    dicemill::TaskFarm farm({.command = {"./test-prime"},
                             .files = {"test-prime"},
                             .folder = std::filesystem::absolute(argv[0]).parent_path()},
                            {.name = "primes"});
    for (std::uint64_t candidate = 1'000'000'000'001;;) {
      if (farm.pending() < 8) {
        std::vector<std::string> tasks;
        for (; tasks.size() < 8; candidate += 2) {
          tasks.emplace_back(reinterpret_cast<const char*>(&candidate), sizeof candidate);
        }
        farm.submit(tasks);
      }
      const auto result = farm.next();
      if (!result) continue;
      if (!result->failure.empty()) throw std::runtime_error(result->failure);
      if (std::uint64_t prime = 0; result->bytes.size() == sizeof prime) {
        std::memcpy(&prime, result->bytes.data(), sizeof prime);
        std::cout << prime << " is prime\n";
        return 0;  // the farm's end cancels the rest
      }
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

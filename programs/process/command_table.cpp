#include "programs/process/command_table.hpp"

#include <sys/mman.h>

#include "common/base/error.hpp"

namespace dicemill {

CommandTable& CommandTable::instance() {
  // Zeros are an empty table. No constructor runs, so only the rows in use take memory.
  static void* const memory = mmap(nullptr, sizeof(CommandTable), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error("there is no memory for the table of commands");
  return *static_cast<CommandTable*>(memory);
}

CommandTable::Entry CommandTable::enter(unsigned copy) {
  for (std::size_t index = copy; index < rows_.size(); ++index) {
    Row& row = rows_[index];
    if (row.is_taken.exchange(true)) continue;
    row.leader = 0;
    row.copy = copy;
    row.began = std::chrono::system_clock::now();
    row.output_bytes = 0;
    row.was_asked_to_end = false;
    row.killed = 0;
    std::size_t used = rows_used_;
    while (used <= index && !rows_used_.compare_exchange_weak(used, index + 1)) {
    }
    return Entry(&row);
  }
  return nullptr;
}

}  // namespace dicemill

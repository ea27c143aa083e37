#include "api/map/finished_line.hpp"

#include "common/base/error.hpp"
#include "programs/map_fields.hpp"
#include "programs/process/program.hpp"

namespace dicemill {

std::string FinishedLine::describe_failure() const {
  return fmt::format("line {} failed on {}: `{}`: {}", number, worker, command_text(arguments),
                     output.failure);
}

void FinishedLine::store(Spool& spool, bool is_next) const {
  std::string bytes = pack_fields(arguments, globs, tries, worker);
  pack_output(output, bytes);
  spool.put({Spool::Kind::result, number}, std::move(bytes), is_next);
}

std::optional<FinishedLine> FinishedLine::load(Spool& spool, std::uint64_t number) {
  if (!spool.has({Spool::Kind::result, number})) return std::nullopt;
  const std::string packed = spool.get({Spool::Kind::result, number});
  FinishedLine line{number};
  std::string_view rest =
      read_map_fields(packed, line.arguments, line.globs, line.tries, line.worker);
  line.output = unpack_output(rest);
  return line;
}

// A mark that outlived its result would pass for that of the line's next run.
void FinishedLine::erase(Spool& spool, std::uint64_t number) {
  spool.erase({Spool::Kind::output_mark, number});
  spool.erase({Spool::Kind::result, number});
}

}  // namespace dicemill

#include "api/map/finished_line.hpp"

#include "common/base/error.hpp"
#include "programs/process/program.hpp"

namespace dicemill {

std::string FinishedLine::describe_failure() const {
  return fmt::format("line {} failed on {}: `{}`: {}", number, worker, command_text(arguments),
                     output.failure);
}

void FinishedLine::store(Spool& spool, bool is_next) const {
  using namespace map_fields;
  std::string bytes;
  put_field(bytes, arguments);
  put_field(bytes, globs);
  put_field(bytes, tries);
  put_field(bytes, worker);
  pack_output(output, bytes);
  spool.put({Spool::Kind::result, number}, std::move(bytes), is_next);
}

std::optional<FinishedLine> FinishedLine::load(Spool& spool, std::uint64_t number) {
  using namespace map_fields;
  if (!spool.has({Spool::Kind::result, number})) return std::nullopt;
  const std::string packed = spool.get({Spool::Kind::result, number});
  std::string_view bytes = packed;
  return FinishedLine{number,           take_texts(bytes),   take_texts(bytes), take_number(bytes),
                      take_text(bytes), unpack_output(bytes)};
}

// A mark that outlived its result would pass for that of the line's next run.
void FinishedLine::erase(Spool& spool, std::uint64_t number) {
  spool.erase({Spool::Kind::output_mark, number});
  spool.erase({Spool::Kind::result, number});
}

}  // namespace dicemill

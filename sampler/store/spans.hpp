#pragma once

#include <functional>

#include "dicemill/run_file.hpp"
#include "sampler/store/database.hpp"

// The run file's record of where the devices' time went.

namespace dicemill {

void write_span(Database& database, const Span& span);

// These throw an InputError if the file is damaged.

/// In the order in which they began.
void read_spans(Database& database, const fs::path& path, RoundRange rounds,
                const std::function<void(const Span&)>& take);
/// The end of the last span.
double read_clock(Database& database, const fs::path& path);

}  // namespace dicemill

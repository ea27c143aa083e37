#pragma once

#include <string>

#include "cli/top/line.hpp"
#include "common/protocol/telemetry.hpp"

// Figures and states, each in a few columns.

namespace dicemill::top {

/// 0 for what is negative or no number, and never more than `most`.
double within(double figure, double most = 1e15);

Line repeated(const char* letter, int count, Style style);

/// The bars' letters differ, so that they need no colour.
const char* farm_glyph();
const char* foreign_glyph();
/// The farm's load, then the foreign load, then what is free of the CPUs.
Line load_bar(const wire::HostLoad& host, int columns);

/// "0.4", "12.0", "128".
std::string load_text(double cpus);
/// "12.3M/s", or "-".
std::string rate_text(double rate);
/// "45s", "3m20s", "5h02m", "12d".
std::string span_text(double seconds);
/// The local time of day or, for what is a day older than `now`, the date.
std::string time_text(double time, double now);

/// As the broker has it, or "silent" for a worker whose heartbeats are late.
std::string state_of(const wire::WorkerStatus& worker);
/// Of a state or a kind of event.
Style style_of(std::string_view word);

}  // namespace dicemill::top

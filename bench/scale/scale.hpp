#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>

#include "tests/simulator/lan.hpp"

// Each case checks its answers, and returns its figures as a JSON object.

namespace dicemill::scale {

std::string measure_scatter(std::size_t connections);
std::string measure_processes(std::size_t workers);
std::string measure_idle(std::size_t connections);
std::string simulate_pools(double seconds);

/// Measures a real broker's CPU time for a message and for a byte.
simulator::Lan::Costs measure_costs();

/// The CPU time of all of the process's threads.
double cpu_seconds_of(pid_t process);
double peak_megabytes_of(pid_t process);

}  // namespace dicemill::scale

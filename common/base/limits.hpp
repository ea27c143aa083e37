#pragma once

#include <cstddef>
#include <cstdint>

/// How large a job may be. docs/reference/job-file.md lists the same numbers for users.
namespace dicemill::limits {

/// Dimensions and inputs together, without paths.
constexpr std::size_t axes = 4096;
/// Of all paths together.
constexpr std::size_t path_steps = 16'384;
constexpr std::size_t outputs = 4096;
/// A sweep with more estimates, over all its points, does not keep their deviations.
constexpr std::size_t paired_estimates = 250'000;
constexpr std::size_t parameters = 4096;
constexpr std::size_t derived = 1024;
constexpr std::size_t sweep_points = 10'000;

constexpr std::size_t correlated_inputs = 1024;
/// Quantiles and shortfalls, of all outputs together.
constexpr std::size_t tails = 256;
constexpr std::size_t sobol_indices = 2048;
/// Of a run with statistics, for its report.
constexpr std::size_t kept_samples = 2048;
/// In a table for the distribution `quantile`.
constexpr std::size_t quantile_rows = 20'000;

constexpr std::size_t histograms = 64;
constexpr std::size_t histogram_axes = 3;
/// In all histograms together.
constexpr std::size_t histogram_bins = std::size_t{1} << 21U;

constexpr std::size_t tables = 256;
/// In all tables together: 32 MB of doubles.
constexpr std::size_t table_cells = 4'000'000;
constexpr std::size_t table_file_bytes = std::size_t{256} << 20U;
constexpr std::size_t table_line_bytes = std::size_t{1} << 20U;

/// Below 2^53, so that a count is exact as a double too.
constexpr std::uint64_t samples = 1'000'000'000'000'000;
constexpr std::uint64_t looks = 10'000'000'000;
/// An error from fewer samples than this ends no run.
constexpr std::uint64_t fewest_samples = 256;

/// The same for calls of a program, each of which is an average already.
constexpr std::uint64_t fewest_program_calls = 32;

constexpr std::size_t programs = 16;
constexpr std::size_t needs = 32;
constexpr std::size_t tag_bytes = 255;
constexpr std::uint64_t samples_per_call = 10'000'000'000;

/// Sobol points at addresses that lie this far apart are independent.
constexpr std::uint64_t addresses_per_scramble = std::uint64_t{1} << 32U;
constexpr std::size_t round_strands = std::size_t{1} << 20U;
/// In one round's boxes, and in its results: the outputs times its strands or, for values, samples.
constexpr std::size_t round_numbers = std::size_t{1} << 26U;

constexpr std::size_t job_file_bytes = std::size_t{1} << 20U;
/// A value takes a hundred times more room in memory than in the file.
constexpr std::size_t job_file_values = 100'000;
/// A job's name becomes part of file names.
constexpr std::size_t job_name_bytes = 200;

}  // namespace dicemill::limits

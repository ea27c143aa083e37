#include <fmt/compile.h>
#include <fmt/ranges.h>

#include "cli/commands/commands.hpp"
#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "common/input/npy.hpp"
#include "dicemill/farm.hpp"
#include "dicemill/run_file.hpp"

namespace dicemill {
namespace {

std::string csv_rows(const Samples& part) {
  fmt::memory_buffer text;
  for (std::size_t i = 0; i < part.cells.size(); ++i) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), part.cells[i]);
    text.push_back((i + 1) % part.columns.size() == 0 ? '\n' : ',');
  }
  return fmt::to_string(text);
}

fs::path checked_out(const std::optional<std::string>& out, const fs::path& run_file) {
  fs::path path = out.value_or("");
  if (path.extension() != ".csv" && path.extension() != ".npy")
    throw InputError("--out must name a file that ends in .csv or .npy, such as --out samples.csv");
  std::error_code ignored;
  if (!fs::is_directory(fs::absolute(path).parent_path(), ignored))
    throw InputError("the folder of {} does not exist; make it, or name another file",
                     path.string());
  if (fs::equivalent(path, run_file, ignored))
    throw InputError("--out names the run file itself; name another file");
  return path;
}

void write_samples(Farm& farm, const fs::path& run_file, const SampleRequest& request,
                   const fs::path& out) {
  const bool is_csv = out.extension() == ".csv";
  AtomicFile file(out);
  bool has_header = false;
  farm.samples(run_file, request, [&](const Samples& part) {
    if (!std::exchange(has_header, true)) {
      file.write(is_csv ? fmt::format("{}\n", fmt::join(part.columns, ","))
                        : npy_header({request.count}, part.columns));
    }
    const auto bytes = std::as_bytes(std::span(part.cells));
    if (is_csv) return file.write(csv_rows(part));
    file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  });
  file.move_into_place();
}

}  // namespace

CommandAction declare_samples(Flags& flags) {
  const auto& run_file = flags.positional("RUNFILE", "The file that `run` wrote");
  const auto& out = flags.option("--out", "FILE", "Write them to this .csv or .npy file");
  const auto& count = flags.option("--count", "N", "How many to write (default 10000)");
  const auto& unweighted = flags.option(
      "--unweighted", "OUTPUT", "Write equally likely events, drawn in proportion to this output");
  const auto& point = flags.option("--point", "N", "Which point of a sweep, counted from 0");
  const FarmFlag farm_flag(flags);
  const auto& local = flags.flag("--local", "Run on this machine, even if DICEMILL_FARM is set");
  const DeviceFlags devices(flags);
  return [&, farm_flag, devices] {
    const fs::path path = checked_out(out, run_file);
    if (unweighted == "") throw InputError("--unweighted is empty; name an output");
    if (const auto points = RunReader(run_file).points(); points > 1 && !point)
      throw InputError("the run is a sweep; choose one of its points with --point, from 0 to {}",
                       points - 1);
    StopSignals signals;
    bool was_interrupted = false;
    SampleRequest request{.unweighted = unweighted.value_or(""),
                          .point = point ? parse_count(*point, "--point") : 0,
                          .keep_going = [&] { return !(was_interrupted |= signals.take() != 0); }};
    if (count) request.count = parse_count(*count, "--count");
    Farm farm(farm_flag.options(local, devices.options()));
    try {
      write_samples(farm, run_file, request, path);
    } catch (const Error&) {
      if (was_interrupted) return exit_status_of(Status::interrupted);
      throw;
    }
    fmt::print("samples: {}\n", printable(path.string()));
    return 0;
  };
}

}  // namespace dicemill

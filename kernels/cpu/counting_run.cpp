#include "kernels/cpu/counting_run.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <memory>

#include "common/base/error.hpp"
#include "kernels/cpu/child_run.hpp"
#include "kernels/inputs/input_map.hpp"
#include "kernels/portable/count/run.h"
#include "kernels/portable/philox.h"

namespace dicemill {
namespace {

constexpr std::uint64_t most_counted_samples = 1024;
/// No further sample is begun after this many operations.
constexpr std::uint64_t enough_operations = 1 << 21;

void choose_point(const std::vector<Axis>& axes, std::uint64_t address,
                  std::vector<double>& point) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double unit = dm_open_unit(dm_philox(0, address, DM_FIRST_AXIS_BLOCK + i).low);
    point[i] = dm_place(axes[i].kind, axes[i].placement, unit).value;
  }
}

}  // namespace

Counts count_by_running(const fs::path& code, const fs::path& data, const Model& model,
                        const std::vector<double>& parameters) {
  void* library = dlopen(fs::absolute(code).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load the model: {}", dlerror());
  const std::shared_ptr<void> closer(library, dlclose);
  const auto count_sample =
      reinterpret_cast<decltype(&dm_count_sample)>(dlsym(library, "dm_count_sample"));

  const std::string bytes = read_file(data);
  const std::span numbers(reinterpret_cast<const double*>(bytes.data()),
                          bytes.size() / sizeof(double));
  const InputMap inputs(numbers.subspan(Layout(model).data_size));
  const std::vector<Axis> axes = axes_of(model);
  std::vector<double> point(axes.size());
  const auto run = in_shared_memory<dm_counting_run>();
  *run = {.data = numbers.data(),
          .parameters = parameters.data(),
          .point = point.data(),
          .most_operations = static_cast<std::uint64_t>(most_counted_operations),
          .give_up = _exit};
  const bool finished = finishes_in_child([&] {
    while (run->samples < most_counted_samples && run->operations < enough_operations) {
      choose_point(axes, ++run->samples, point);
      inputs.apply(point);
      std::feclearexcept(FE_UNDERFLOW);
      count_sample(run.get());
      run->underflows += std::fetestexcept(FE_UNDERFLOW) != 0 ? 1 : 0;
    }
  });
  const double operations =
      finished ? static_cast<double>(run->operations) : most_counted_operations;
  const auto samples = static_cast<double>(std::max<std::uint64_t>(run->samples, 1));
  return {operations / samples, static_cast<double>(run->underflows) / samples};
}

}  // namespace dicemill

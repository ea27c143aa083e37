#include "kernels/runner.hpp"

#include "kernels/cpu/cpu_runner.hpp"
#include "kernels/opencl/opencl_runner.hpp"
#include "kernels/pick_freeze.hpp"
#include "kernels/sieve.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_runner(const std::string& device_id, unsigned threads,
                                    const VariantFiles& files) {
  if (!files.contains("shape")) throw Error("the job has neither a model nor a program");
  const Shape shape = decode_shape(read_file(files.at("shape")));
  const fs::path& code = files.at("code");
  const fs::path& data = files.at("data");
  auto runner = device_id == "cpu"
                    ? load_cpu_runner(shape, code, data, threads)
                    : load_opencl_runner(shape, read_file(code), read_file(data), device_id);
  return with_pick_freeze(with_sieve(std::move(runner), shape), shape);
}

}  // namespace dicemill

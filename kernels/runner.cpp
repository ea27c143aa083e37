#include "kernels/runner.hpp"

#include "kernels/cpu/cpu_runner.hpp"
#include "kernels/opencl/opencl_runner.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_runner(const std::string& device_id, unsigned threads,
                                    const VariantFiles& files) {
  if (!files.contains("shape")) throw Error("the job has neither a model nor a program");
  const Shape shape = decode_shape(read_file(files.at("shape")));
  if (device_id == "cpu")
    return load_cpu_runner(shape, files.at("code"), files.at("data"), threads);
  return load_opencl_runner(shape, files.at("code"), files.at("data"), device_id);
}

}  // namespace dicemill

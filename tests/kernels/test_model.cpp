#include "tests/kernels/test_model.hpp"

#include "common/base/error.hpp"
#include "kernels/portable/philox.h"

namespace dicemill {

TestModel::TestModel(std::string_view source, Model job, const fs::path& name)
    : model_(std::move(job)) {
  if (!model_.expression.empty()) return;
  model_.source = folder_.path() / name;
  fs::create_directories(model_.source.parent_path());
  write_file(model_.source, source);
}

void TestModel::write(const std::string& name, std::string_view text) const {
  write_file(model_.source.parent_path() / name, text);
}

std::string TestModel::verdict() {
  std::string text;
  try {
    const auto& note = compiled().cpu_only();
    text = note ? "cpu only: " + *note : "accepted";
  } catch (const InputError& error) {
    text = error.what();
  }
  const std::string folder = folder_.path().string() + "/";
  if (contains(text, folder)) text.erase(text.find(folder), folder.size());
  return text;
}

const CompiledModel& TestModel::compiled() {
  if (!compiled_) compiled_ = std::make_unique<CompiledModel>(model_);
  return *compiled_;
}

std::unique_ptr<Runner> TestModel::load(const Device& device, unsigned threads) {
  const auto needs = compiled().needs_for(device.tags);
  if (!needs) throw Error("{} cannot run the model: {}", device.id, verdict());
  return load_runner(device.id, threads, compiled().build(*needs).files);
}

const Device& opencl_device() {
  static const std::vector<Device> devices = find_opencl_devices();
  for (const Device& device : devices) {
    if (device.left_out.empty()) return device;
  }
  throw Error("these tests need an OpenCL device: sudo apt install pocl-opencl-icd");
}

std::vector<Device> every_device() {
  std::vector<Device> devices;
  for (const std::string& tag : find_cpu().tags) {
    if (tag != "cpu") devices.push_back(find_cpu(tag));
  }
  devices.push_back(opencl_device());
  return devices;
}

Round values_round(std::uint64_t samples, std::vector<double> parameters) {
  return {.seed = 7,
          .parameters = std::move(parameters),
          .strands = {{0, samples}},
          .wants_values = true};
}

Reply run_round(Runner& runner, const Round& round) {
  runner.set_batch(encode(round));
  return decode_reply(runner.run({0, round.samples()}).result);
}

double draw_at(std::uint64_t seed, std::uint64_t address, std::uint64_t number) {
  const dm_block128 bits = dm_philox(seed, address, number / 2);
  return dm_open_unit(number % 2 == 0 ? bits.low : bits.high);
}

}  // namespace dicemill

#include "worker/devices/devices.hpp"

#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "worker/executor/environment.hpp"

namespace dicemill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Device, id, name, tags, is_gpu, left_out, identity)

namespace {

// The child's descriptors. Drivers print to the usual ones.
constexpr int found_descriptor = 3;
constexpr int running_descriptor = 4;

constexpr std::chrono::seconds patience{60};

}  // namespace

OpenclSearch::OpenclSearch(const fs::path& program)
    : deadline_(Clock::now() + patience),
      child_({.arguments = {program.string(), "opencl-search"},
              .environment = driver_environment(),
              .descriptors = {-1, printed_.descriptor(), printed_.descriptor(), found_.descriptor(),
                              running_.write_end.get()}}) {
  running_.write_end = Descriptor();
}

bool OpenclSearch::is_over() const {
  return is_readable(descriptor()) || Clock::now() >= deadline_;
}

void OpenclSearch::add_to(Waiting& waiting) const {
  waiting.on_readable(descriptor());
  waiting.until(deadline_);
}

std::vector<Device> OpenclSearch::finish() {
  while (!is_over()) {
    Waiting waiting;
    add_to(waiting);
    waiting.wait();
  }
  if (!is_readable(descriptor())) {
    throw Error("an OpenCL driver did not answer within {} s", patience.count());
  }
  const Exit exit = child_.wait();
  if (!exit.succeeded()) {
    const std::string printed = printed_.text();
    throw Error("the search for OpenCL devices ended with {}{}{}", exit.describe(),
                printed.empty() ? "" : ": ", printed.substr(0, printed.find_last_not_of('\n') + 1));
  }
  return nlohmann::json::from_msgpack(found_.text()).get<std::vector<Device>>();
}

void report_opencl_devices() {
  fcntl(running_descriptor, F_SETFD, FD_CLOEXEC);  // a driver's own children must not hold it open
  std::string bytes;
  nlohmann::json::to_msgpack(find_opencl_devices(), bytes);
  write_all(found_descriptor, bytes);
}

std::vector<Device> choose_opencl_devices(std::vector<Device> found, const std::string& choice) {
  const bool has_gpu = std::any_of(found.begin(), found.end(), [](const Device& device) {
    return device.is_gpu && device.left_out.empty();
  });
  for (Device& device : found) {
    if (device.is_gpu || !device.left_out.empty()) continue;
    if (has_gpu || choice != "opencl") {
      device.left_out =
          "it is not a GPU, and serves only under --device opencl where there is none";
    }
  }
  return found;
}

}  // namespace dicemill

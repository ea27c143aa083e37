#include "worker/owner/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace dicemill {
namespace {

// These follow nvml.h, which only CUDA's toolkit has.
constexpr int nvml_no_samples = 6;
constexpr int nvml_no_function = 13;

struct NvmlRates {
  unsigned gpu;
  unsigned memory;
};

struct NvmlSample {
  unsigned process;
  unsigned long long time;
  unsigned compute;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

}  // namespace

template <typename... Arguments>
int Nvml::call(const char* function, Arguments... arguments) const {
  void* found = library_ != nullptr ? dlsym(library_, function) : nullptr;
  if (found == nullptr) return nvml_no_function;
  return reinterpret_cast<int (*)(Arguments...)>(found)(arguments...);
}

Nvml::Nvml(const std::string& library)
    : library_(dlopen(library.c_str(), RTLD_LAZY)), is_started_(call("nvmlInit_v2") == 0) {
  unsigned count = 0;
  if (!is_started_ || call("nvmlDeviceGetCount_v2", &count) != 0) return;
  for (unsigned index = 0; index < count; ++index) {
    Gpu gpu;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &gpu.handle) == 0) gpus_.push_back(gpu);
  }
}

Nvml::~Nvml() {
  if (is_started_) call("nvmlShutdown");
}

std::vector<Nvml::Use> Nvml::measure() {
  std::vector<Use> uses;
  for (Gpu& gpu : gpus_) {
    NvmlRates rates{};
    if (call("nvmlDeviceGetUtilizationRates", gpu.handle, &rates) != 0) continue;
    uses.push_back({rates.gpu / 100.0, by_process(gpu)});
  }
  return uses;
}

std::optional<std::map<pid_t, double>> Nvml::by_process(Gpu& gpu) const {
  std::vector<NvmlSample> samples(1024);
  auto count = static_cast<unsigned>(samples.size());
  const int status =
      call("nvmlDeviceGetProcessUtilization", gpu.handle, samples.data(), &count, gpu.last_seen);
  if (status != 0 && status != nvml_no_samples) return std::nullopt;
  samples.resize(status == 0 ? count : 0);
  std::map<pid_t, double> shares;
  for (const NvmlSample& sample : samples) {
    double& share = shares[static_cast<pid_t>(sample.process)];
    share = std::max(share, std::max({sample.compute, sample.encoder, sample.decoder}) / 100.0);
    gpu.last_seen = std::max(gpu.last_seen, sample.time);
  }
  return shares;
}

}  // namespace dicemill

// Stands in for NVIDIA's management library: one GPU that is 90% busy, 50% for process 7 and 40%
// for process 8. `fake_nvml_users` counts those who have it open.

namespace {

struct ProcessSample {
  unsigned process;
  unsigned long long time;
  unsigned compute;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int fake_nvml_users = 0;

int nvmlInit_v2() {
  ++fake_nvml_users;
  return 0;
}

int nvmlShutdown() {
  --fake_nvml_users;
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** /*handle*/) { return 0; }

int nvmlDeviceGetUtilizationRates(void* /*handle*/, unsigned* rates) {
  *rates = 90;
  return 0;
}

int nvmlDeviceGetProcessUtilization(void* /*handle*/, ProcessSample* samples, unsigned* count,
                                    unsigned long long since) {
  samples[0] = {7, since + 1, 50, 0, 0, 0};
  samples[1] = {8, since + 1, 40, 0, 0, 0};
  *count = 2;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

// Stands in for a GPU's OpenCL driver: it makes the calls that NVIDIA's makes as it starts, and
// then lets PoCL compute.
//
// Each word of GPU_MOCK_CARDS is a platform with one card, and all have the same names. The word is
// a file that the card has to read: to be listed at all or, after "late:", to make a context.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

/// It is its own platform, which like any OpenCL object starts with its functions.
struct Card {
  const cl_icd_dispatch* functions;
  std::string needs;
  cl_device_id device;
};

cl_icd_dispatch pocl;
cl_icd_dispatch ours;
std::vector<Card> cards;

bool succeeds(bool result, const std::string& what) {
  if (!result) std::perror(("mock driver: " + what).c_str());
  return result;
}

bool opens(const std::string& path, int flags, const std::string& text = "") {
  const int file = open(path.c_str(), flags | O_CLOEXEC, 0666);
  const bool result =
      succeeds(file >= 0 && (text.empty() || write(file, text.data(), text.size()) > 0), path);
  if (file >= 0) close(file);
  return result;
}

bool makes_nvidias_calls() {
  bool names_thread = false;
  std::thread([&] {
    names_thread = opens("/proc/self/task/" + std::to_string(gettid()) + "/comm",
                         O_WRONLY | O_CREAT | O_TRUNC, "cuda-EvtHandlr");
  }).join();

  const int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  sockaddr_un own{.sun_family = AF_UNIX};
  std::snprintf(own.sun_path + 1, sizeof own.sun_path - 1, "dicemill-mock-uvmfd-%d", getpid());
  return names_thread && opens("/proc/self/fd", O_RDONLY | O_DIRECTORY) &&
         opens("/proc/self/maps", O_RDONLY) && opens("/proc/sys/vm/mmap_min_addr", O_RDONLY) &&
         succeeds(line >= 0, "socket") &&
         succeeds(bind(line, reinterpret_cast<sockaddr*>(&own), sizeof own) == 0, "bind") &&
         succeeds(listen(line, 128) == 0, "listen");
}

cl_int give(const void* answer, std::size_t length, std::size_t room, void* to,
            std::size_t* filled) {
  if (filled != nullptr) *filled = length;
  if (to == nullptr) return CL_SUCCESS;
  if (room < length) return CL_INVALID_VALUE;
  std::memcpy(to, answer, length);
  return CL_SUCCESS;
}

Card& card_of(cl_device_id device) { return *std::ranges::find(cards, device, &Card::device); }

cl_int platform_info(cl_platform_id /*platform*/, cl_platform_info what, std::size_t room, void* to,
                     std::size_t* filled) {
  std::string text = "Mock";
  if (what == CL_PLATFORM_VERSION) text = "OpenCL 1.2 mock";
  if (what == CL_PLATFORM_EXTENSIONS) text = "cl_khr_icd";
  return give(text.c_str(), text.size() + 1, room, to, filled);
}

cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint /*room*/, cl_device_id* to,
                  cl_uint* count) {
  const Card& card = *reinterpret_cast<Card*>(platform);
  const bool is_listed = (type & CL_DEVICE_TYPE_GPU) != 0 &&
                         (card.needs.starts_with("late:") || opens(card.needs, O_RDONLY));
  if (count != nullptr) *count = is_listed ? 1 : 0;
  if (to != nullptr && is_listed) *to = card.device;
  return is_listed ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int device_info(cl_device_id device, cl_device_info what, std::size_t room, void* to,
                   std::size_t* filled) {
  const auto answer = [&](const auto& value) {
    return give(&value, sizeof value, room, to, filled);  // NOLINT(bugprone-sizeof-expression)
  };
  Card& card = card_of(device);
  if (what == CL_DEVICE_NAME) return answer("Mock GPU");
  if (what == CL_DEVICE_TYPE) return answer(cl_device_type{CL_DEVICE_TYPE_GPU});
  if (what == CL_DEVICE_PLATFORM) return answer(&card);
  if (what == CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) return answer(cl_bool{CL_FALSE});
  if (what == CL_DEVICE_UUID_KHR) {
    return answer(std::array<char, CL_UUID_SIZE_KHR>{static_cast<char>(&card - cards.data())});
  }
  return pocl.clGetDeviceInfo(device, what, room, to, filled);
}

cl_context create_context(const cl_context_properties* /*properties*/, cl_uint count,
                          const cl_device_id* devices,
                          void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                          cl_int* status) {
  const std::string& needs = card_of(*devices).needs;
  if (opens(needs.substr(needs.find('/')), O_RDONLY)) {
    return pocl.clCreateContext(nullptr, count, devices, notify, data, status);
  }
  *status = CL_OUT_OF_RESOURCES;
  return nullptr;
}

bool start() {
  if (!makes_nvidias_calls()) return false;
  const char* wanted = std::getenv("GPU_MOCK_CARDS");
  std::istringstream words(wanted != nullptr ? wanted : "/dev/null");
  std::string pocl_devices;
  for (std::string word; words >> word; pocl_devices += "pthread ") {
    cards.push_back({&ours, word, nullptr});
  }
  setenv("POCL_DEVICES", pocl_devices.c_str(), 1);

  void* library = dlopen("libpocl.so.2", RTLD_NOW);
  if (!succeeds(library != nullptr, "libpocl.so.2")) return false;
  const auto find =
      reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
  cl_platform_id platform = nullptr;
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(find("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                              nullptr);
  ours = pocl = **reinterpret_cast<cl_icd_dispatch**>(platform);
  ours.clGetPlatformInfo = platform_info;
  ours.clGetDeviceIDs = device_ids;
  ours.clGetDeviceInfo = device_info;
  ours.clCreateContext = create_context;

  std::vector<cl_device_id> devices(cards.size());
  if (pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, static_cast<cl_uint>(devices.size()),
                          devices.data(), nullptr) != CL_SUCCESS) {
    return false;
  }
  for (std::size_t i = 0; i < cards.size(); ++i) {
    cards[i].device = devices[i];
    *reinterpret_cast<cl_icd_dispatch**>(devices[i]) = &ours;
  }
  return true;
}

cl_int platform_ids(cl_uint room, cl_platform_id* to, cl_uint* count) {
  static const bool has_started = start();
  if (!has_started) return CL_PLATFORM_NOT_FOUND_KHR;
  if (count != nullptr) *count = static_cast<cl_uint>(cards.size());
  for (std::size_t i = 0; i < std::min<std::size_t>(room, cards.size()); ++i) {
    to[i] = reinterpret_cast<cl_platform_id>(&cards[i]);
  }
  return CL_SUCCESS;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(platform_ids);
  return wanted == "clGetPlatformInfo" ? reinterpret_cast<void*>(platform_info) : nullptr;
}

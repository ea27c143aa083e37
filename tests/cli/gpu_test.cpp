// Workers and `doctor` with a mock of a GPU's driver (tests/worker/fake/gpu_driver.cpp).

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <sstream>

#include "tests/cli/workspace.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

/// A machine whose only OpenCL driver is the mock, and whose owner has a diary and a socket.
struct MockGpuHost {
  MockGpuHost() {
    fs::copy_file(FAKE_GPU_DRIVER, vendors.path() / "libmock.so");
    write_file(vendors.path() / "mock.icd", (vendors.path() / "libmock.so").string());
    here.write("diary", "private");
    sockaddr_un address{.sun_family = AF_UNIX};
    socket_name.copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(listen(listener.get(), 8) == 0);
  }

  [[nodiscard]] Words environment(const std::string& cards) const {
    Words entries = {"OCL_ICD_VENDORS=" + vendors.path().string(), "GPU_MOCK_CARDS=" + cards};
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
  }

  /// What each Python expression gives on a device with this tag, or the name of its errno. Python
  /// is a grandchild of the executor.
  [[nodiscard]] Words outcomes(const TestBroker& broker, const std::string& tag,
                               const Words& expressions) const {
    const std::string script = R"(
import ctypes, errno, os, sys
from socket import *
def platforms():
    count = ctypes.c_uint()
    ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(count))
    return count.value
def listening(name):
    line = socket(AF_UNIX, SOCK_SEQPACKET)
    line.bind(name)
    line.listen()
    line.setblocking(False)
    return line
for line in sys.argv[1:]:
    try:
        print(eval(line))
    except OSError as error:
        print(errno.errorcode[error.errno]))";
    here.write("lines", "only\n");
    const Descriptor lines(open((here.path() / "lines").c_str(), O_RDONLY | O_CLOEXEC));
    const Capture out;
    const Words map = {DICEMILL_PROGRAM, "map", "--farm", broker.token("submit"), "--needs", tag};
    const Words shell = {"--", "sh", "-c", R"(/usr/bin/python3 -I -c "$@"; true)", "{}", script};
    Child(
        {.arguments = map + shell + expressions, .descriptors = {lines.get(), out.descriptor(), 2}})
        .wait();
    Words printed;
    std::istringstream text(out.text());
    for (std::string line; std::getline(text, line);) printed.push_back(line);
    return printed;
  }

  using Expectations = std::vector<std::pair<std::string, std::string>>;
  void expect(const TestBroker& broker, const std::string& tag, const Expectations& cases) const {
    Words expressions;
    for (const auto& [expression, outcome] : cases) expressions.push_back(expression);
    const Words printed = outcomes(broker, tag, expressions);
    REQUIRE(printed.size() == cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i) {
      CHECK_MESSAGE(printed[i] == cases[i].second, cases[i].first);
    }
  }

  Workspace here;
  TemporaryDirectory vendors;
  std::string diary = here.path() / "diary";
  std::string socket_name = here.path() / "socket";
  Descriptor listener{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
};

TEST_CASE_FIXTURE(MockGpuHost, "a GPU's driver starts in the sandbox, which stays closed") {
  if (!has_landlock()) return skip("this kernel has no Landlock");
  const TestBroker broker;
  // In the sandbox the first card is not listed, which moves the others up. The second fails later.
  TestWorker worker(broker, "ada", {"--device", "opencl"},
                    environment(diary + " late:" + diary + " /dev/null"));
  CHECK(contains(worker.err(), "left out opencl:0:0 (Mock GPU): it fails in the sandbox"));
  CHECK(contains(worker.err(), diary + ": Permission denied"));
  CHECK(contains(worker.err(), "left out opencl:1:0 (Mock GPU): it fails in the sandbox"));
  CHECK(contains(worker.err(), "clCreateContext returned"));
  CHECK_FALSE(contains(worker.err(), "using opencl:0:0"));
  CHECK_FALSE(contains(worker.err(), "using opencl:1:0"));
  REQUIRE_MESSAGE(contains(worker.err(), "using opencl:2:0 (Mock GPU)"), worker.err());

  const Words job = {"integrate", "exp(x[0])", "--dim",    "1",
                     "--samples", "4096",      "--method", "plain"};
  CHECK(bits_of(here.result(job + Words{"--farm", broker.token("submit")})) ==
        bits_of(here.result(job + Words{"--device", "cpu"})));

  const std::string ours = "/proc/" + std::to_string(getpid());
  const std::string seqpacket = "socket(AF_UNIX, SOCK_SEQPACKET)";
  expect(broker, "opencl",
         {{"platforms()", "3"},
          {"os.environ['DICEMILL_OPENCL']", "1:0"},
          {"open('/proc/thread-self/comm', 'wb', 0).write(b'named')", "5"},
          {"open(f'/proc/{os.getpid()}/comm').read().strip()", "named"},
          {seqpacket + ".connect('" + socket_name + "')", "EACCES"},
          {seqpacket + ".connect('" + socket_name + ".missing')", "ENOENT"},
          {"listening('').accept()", "ENOSYS"},
          {"listening('" + socket_name + ".new')", "EACCES"},
          {"socket(AF_UNIX, SOCK_DGRAM)", "EACCES"},
          {"socket(AF_UNIX, SOCK_STREAM)", "EACCES"},
          {"socket(AF_INET, SOCK_DGRAM)", "EACCES"},
          {"socket(AF_INET, SOCK_SEQPACKET)", "EACCES"},
          {"open('" + diary + "')", "EACCES"},
          {"open('/proc/self/root" + diary + "')", "EACCES"},
          {"open('/proc/self/oom_score_adj', 'w')", "EACCES"},
          {"open('" + ours + "/cmdline')", "EACCES"},
          {"open('" + ours + "/comm', 'w')", "EACCES"},
          {"os.listdir('" + ours + "/fd')", "EACCES"},
          {"open('/proc/self/task/../../.." + ours + "/cmdline')", "EACCES"},
          {"os.open('../../.." + ours + "/cmdline', 0, dir_fd=os.open('/proc/self/fd', 0))",
           "EACCES"}});
}

TEST_CASE_FIXTURE(MockGpuHost, "the CPU starts before any GPU, and gets none of their rights") {
  if (!has_landlock()) return skip("this kernel has no Landlock");
  const TestBroker broker;
  // The search waits for this card until someone writes to the pipe.
  const std::string pipe = here.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  TestWorker worker(broker, "ada", {"--threads", "1"}, environment(pipe));
  expect(broker, "cpu",
         {{"socket(AF_UNIX, SOCK_SEQPACKET)", "EACCES"},
          {"open('/proc/self/comm', 'w')", "EACCES"},
          {"os.listdir('/proc/self/fd')", "EACCES"}});
  const Descriptor writer(open(pipe.c_str(), O_RDWR | O_CLOEXEC));
  worker.await("left out opencl:0:0 (Mock GPU): it fails in the sandbox");
  CHECK_FALSE(contains(broker.status(), "Mock GPU"));
}

TEST_CASE_FIXTURE(MockGpuHost, "doctor tests devices in a worker's sandbox, with no compiler") {
  if (!has_landlock()) return skip("this kernel has no Landlock");
  const auto doctor = [&](const Words& flags) {
    return run_command({.arguments = Words{DICEMILL_PROGRAM, "doctor"} + flags,
                        .environment = Words{"DICEMILL_CLANG=/nowhere"} + environment(diary)});
  };
  const std::string said = doctor({}).out;
  CHECK_MESSAGE(contains(said, "built-in code, 1 thread): self-test bits"), said);
  CHECK(contains(said, "million samples/s"));
  CHECK(contains(said, "PROBLEM opencl:0:0 (Mock GPU): it fails in the sandbox"));
  CHECK(contains(said, diary + ": Permission denied"));

  here.write("worker.toml", "threads = 1\nallow_read = ['missing']\n");
  CHECK(contains(doctor({"--config", here.path() / "worker.toml"}).err, "worker.toml:2"));
}

}  // namespace
}  // namespace dicemill

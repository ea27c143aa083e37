#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "tests/support/eventually.hpp"
#include "worker/owner/owner_watch.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// A made-up /proc, /sys and /dev.
struct FakeRoot {
  void write(const std::string& name, std::string_view text) const {
    fs::create_directories((path / name).parent_path());
    write_file(path / name, text);
  }
  void link(const std::string& name, const std::string& target) const {
    fs::create_directories((path / name).parent_path());
    fs::create_symlink(target, path / name);
  }

  TemporaryDirectory folder;
  fs::path path = folder.path();
};

TEST_CASE("missing sensors tell nothing, and never block a worker") {
  const FakeRoot root;
  CHECK(!on_battery(root.path));
  CHECK(!short_of_memory(root.path));
  CHECK(!cpu_quota(root.path));
  const TimePoint now = Clock::now();
  OwnerWatch watch({.sensors = {Sensor::load, Sensor::memory, Sensor::battery}, .root = root.path},
                   now);
  CHECK(watch.update({}, now + 1s));
  CHECK(watch.update({}, now + 2s));
  CHECK(watch.policy().allow(1, false, false).threads == 1);
}

TEST_CASE("only the machine's own battery counts, and only without mains") {
  const FakeRoot root;
  for (const std::string supply : {"mouse", "BAT0"}) {
    CHECK(!on_battery(root.path));
    root.write("sys/class/power_supply/" + supply + "/type", "Battery\n");
    root.write("sys/class/power_supply/" + supply + "/status", "Discharging\n");
    root.write("sys/class/power_supply/mouse/scope", "Device\n");
  }
  CHECK(on_battery(root.path) == true);
  root.write("sys/class/power_supply/AC/online", "1\n");
  CHECK(on_battery(root.path) == false);
}

TEST_CASE("memory and cores are those of the machine, or of any control group above us") {
  const FakeRoot root;
  root.write("proc/meminfo", "MemTotal: 8000000 kB\nMemAvailable: 500000 kB\n");
  CHECK(short_of_memory(root.path) == true);
  root.write("proc/meminfo", "MemTotal: 8000000 kB\nMemAvailable: 5000000 kB\n");
  std::string facts;
  std::string cached;
  SUBCASE("version 2") {
    root.write("proc/self/cgroup", "0::/farm/worker\n");
    root.write("sys/fs/cgroup/farm/worker/memory.max", "max\n");
    root.write("sys/fs/cgroup/farm/worker/cpu.max", "max 100000\n");
    root.write("sys/fs/cgroup/farm/cpu.max", "150000 100000\n");
    root.write("sys/fs/cgroup/farm/memory.max", "1000000\n");
    root.write("sys/fs/cgroup/farm/memory.current", "950000\n");
    facts = "sys/fs/cgroup/farm/memory.stat";
    cached = "anon 1\ninactive_file 400000\n";
  }
  SUBCASE("version 1, from inside a container") {
    root.write("proc/self/cgroup", "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
    root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "950000\n");
    facts = "sys/fs/cgroup/memory/memory.stat";
    cached = "total_inactive_file 400000\n";
  }
  CHECK(cpu_quota(root.path) == 1.5);
  CHECK(short_of_memory(root.path) == true);
  root.write(facts, cached);
  CHECK(short_of_memory(root.path) == false);
}

TEST_CASE("hardware threads are grouped by their core") {
  const FakeRoot root;
  root.write("sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0,2\n");
  root.write("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "0,2\n");
  CHECK(physical_cores({0, 1, 2}, root.path) == std::vector<Cpus>{{0, 2}, {1}});
}

TEST_CASE("foreign load is what our CPUs did, less what neighbours report") {
  // No real process may run on CPUs with these numbers.
  const FakeRoot root;
  int second = 0;
  const auto count = [&] {
    const long ticks = second * sysconf(_SC_CLK_TCK);
    root.write("proc/stat", fmt::format("cpu  9 9 9 9 0 0 0 0\ncpu0 {0} 0 0 0 0 0 0 0\n"
                                        "cpu5000 {0} 0 0 0 0 0 0 0\ncpu5001 0 {0} 0 0 0 0 0 0\n"
                                        "cpu5002 0 0 0 {1} 0 0 0 {1}\nintr 1\n",
                                        ticks, ticks / 2));
  };
  count();
  const TimePoint start = Clock::now();
  LoadSensor sensor(root.path, {5000, 5001, 5002}, start);
  const auto measure = [&] {
    ++second;
    count();
    return sensor.measure(start + second * 1s).value();
  };
  const auto hear = [&](std::uint64_t instance, double cpu_seconds) {
    sensor.neighbours().hear({instance, 1.0 * second, cpu_seconds, 2, {0, 5001}},
                             start + second * 1s + 900ms);
  };
  CHECK(measure().foreign == doctest::Approx(2));
  CHECK(measure().by_cpu == std::map<int, double>{{5000, 1}, {5001, 0}, {5002, 0}});
  hear(1, 0);
  CHECK(measure().foreign == doctest::Approx(1));
  for (const double cpu_seconds : {0.5, 1.0}) {
    hear(1, cpu_seconds);
    CHECK(measure().foreign == doctest::Approx(cpu_seconds == 0.5 ? 1 : 1.75));
  }
  // One has fallen silent, and the other is a process that we measure ourselves.
  hear(new_worker_instance(), 0);
  CHECK(measure().foreign == doctest::Approx(2));
  CHECK(!sensor.measure(start + 1min));
}

TEST_CASE("our descendants' time is the farm's, also once they have ended") {
  Neighbours neighbours(allowed_cpus());
  neighbours.search();
  Child child({.arguments = {"sh", "-c", "while :; do :; done"}});
  const Processes known = neighbours.processes();
  CHECK(std::count(known.begin(), known.end(), child.id()) == 1);
  REQUIRE(eventually([&] { return cpu_seconds(child.id()) > 0.1; }));
  CHECK(any_runnable({child.id()}));
  confine_to({child.id()}, {allowed_cpus().back()});
  CHECK(allowed_cpus(child.id()) == Cpus{allowed_cpus().back()});
  child.signal(SIGKILL);
  child.wait();
  CHECK(neighbours.cores_used(1, Clock::now()) > 0.07);
}

TEST_CASE("a GPU's total counts only while we rest, and its clients' time always") {
  const FakeRoot root;
  const auto client = [&](const std::string& process, const char* nanoseconds) {
    for (const char* descriptor : {"/fdinfo/3", "/fdinfo/4"}) {
      root.write("proc/" + process + descriptor,
                 fmt::format("drm-client-id:\t{}\ndrm-engine-gfx:\t{} ns\n", process, nanoseconds));
    }
  };
  root.write("dev/dri/card0", "");
  for (const char* link : {"proc/7/fd/3", "proc/7/fd/4", "proc/8/fd/3"}) {
    root.link(link, "/dev/dri/card0");
  }
  client("7", "0");
  client("8", "0");
  GpuSensor sensor(root.path, "no-such-library");
  const TimePoint now = Clock::now();
  CHECK(sensor.measure({8}, true, now).foreign == 0);
  client("7", "400000000");
  client("8", "500000000");
  CHECK(sensor.measure({8}, true, now + 1s).foreign == doctest::Approx(0.4));

  root.write("sys/class/drm/card0/device/gpu_busy_percent", "80\n");
  const GpuUse computing = sensor.measure({8}, true, now + 2s);
  CHECK(computing.hidden);
  CHECK(computing.foreign == 0);
  CHECK(sensor.measure({8}, false, now + 3s).foreign == doctest::Approx(0.8));
}

TEST_CASE("NVIDIA's library tells others from us, but not inside a container") {
  const FakeRoot root;
  GpuSensor sensor(root.path, FAKE_NVML);
  CHECK(sensor.measure({7}, true, Clock::now()).hidden);
  CHECK(sensor.measure({7}, false, Clock::now()).foreign == doctest::Approx(0.9));
  root.link("proc/self/ns/pid", "pid:[4026531836]");
  CHECK(sensor.measure({7}, true, Clock::now()).foreign == doctest::Approx(0.4));
}

TEST_CASE("Intel's xe counts a client's time in cycles") {
  const FakeRoot root;
  root.write("dev/dri/renderD128", "");
  root.link("proc/7/fd/3", "/dev/dri/renderD128");
  GpuSensor sensor(root.path, "no-such-library");
  const auto share_after = [&](int busy, int total) {
    root.write("proc/7/fdinfo/3",
               fmt::format("drm-client-id:\t3\ndrm-cycles-rcs:\t{}\ndrm-total-cycles-rcs:\t{}\n"
                           "drm-cycles-ccs:\t0\ndrm-total-cycles-ccs:\t{}\n"
                           "drm-engine-capacity-ccs:\t4\n",
                           busy, total, total));
    return sensor.measure({}, false, Clock::now()).foreign;
  };
  CHECK(share_after(500, 7000) == 0);
  CHECK(share_after(1100, 8000) == doctest::Approx(0.6));
  CHECK(share_after(1100, 8000) == 0);
}

int nvml_users() {
  static void* library = dlopen(FAKE_NVML, RTLD_LAZY);
  return *static_cast<int*>(dlsym(library, "fake_nvml_users"));
}

TEST_CASE("a suspended GPU is idle, and is not woken") {
  const FakeRoot root;
  const auto set_power = [&](const char* state) {
    root.write("sys/bus/pci/drivers/nvidia/0000:01:00.0/power/runtime_status", state);
    root.write("sys/class/drm/card0/device/power/runtime_status", state);
  };
  root.write("sys/bus/pci/drivers/nvidia/bind", "");
  root.write("sys/class/drm/card0/device/gpu_busy_percent", "80\n");
  GpuSensor sensor(root.path, FAKE_NVML);
  set_power("suspended\n");
  CHECK(sensor.measure({}, false, Clock::now()).foreign == 0);
  CHECK(nvml_users() == 0);
  set_power("active\n");
  CHECK(sensor.measure({}, false, Clock::now()).foreign == doctest::Approx(0.9));
  CHECK(nvml_users() == 1);
}

TEST_CASE("NVIDIA's library is open only while a GPU has a job that it may run") {
  const FakeRoot root;
  TimePoint now = Clock::now();
  OwnerWatch watch({.sensors = {Sensor::gpu, Sensor::battery}, .root = root.path}, now);
  watch.add_gpu(FAKE_NVML);
  const auto users_after_a_while = [&](bool has_job) {
    for (int second = 0; second < 5; ++second) {
      watch.update({.gpu_computes = true, .gpu_has_job = has_job}, now += 1s);
    }
    return nvml_users();
  };
  CHECK(users_after_a_while(false) == 0);
  CHECK(users_after_a_while(true) == 1);
  CHECK(users_after_a_while(false) == 0);
  CHECK(users_after_a_while(true) == 1);
  root.write("sys/class/power_supply/BAT0/type", "Battery\n");
  root.write("sys/class/power_supply/BAT0/status", "Discharging\n");
  CHECK(users_after_a_while(true) == 0);
}

TEST_CASE("input shows in device files, or in the first desktop that answers") {
  const FakeRoot root;
  const TimePoint now = Clock::now();
  InputSensor asked(root.path, {{"no-such-program"}, {"false"}, {"echo", "t", "4000"}});
  REQUIRE(eventually([&] { return asked.last_use(now, 1s).has_value(); }));
  CHECK(asked.last_use(now, 1s) == now - 4s);
  CHECK(asked.source() == "echo");

  const std::string keyboard = "dev/input/by-path/usb-0-event-kbd";
  root.write(keyboard, "");
  InputSensor devices(root.path, {});
  CHECK(!devices.last_use(now, 1s));
  std::ofstream(root.path / keyboard) << "an event";
  CHECK(devices.last_use(now + 1s, 1s) == now + 1s);
  CHECK(devices.last_use(now + 2s, 1s) == now + 1s);
}

TEST_CASE("a hold ends at its time, and any user's worker can read it") {
  const FakeRoot root;
  const std::vector<fs::path> folders = {root.path / "machine", root.path / "own"};
  CHECK(place_hold(folders, {Hold::Kind::pause, 100}) == folders[1]);
  CHECK((fs::status(folders[1] / "pause").permissions() & fs::perms::others_read) != fs::perms{});
  CHECK(find_hold(folders, 99));
  CHECK(!find_hold(folders, 100));
  root.write("machine/pause", "1 hour, or so\r\n");
  CHECK(find_hold(folders, 100).value().until == 0);
  CHECK(place_hold(folders, {Hold::Kind::drain}) == folders[0]);
  CHECK(find_hold(folders, 100).value().kind == Hold::Kind::drain);
  lift_holds(folders);
  CHECK(!find_hold(folders, 0));
}

}  // namespace
}  // namespace dicemill

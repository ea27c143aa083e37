#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/doctor_ports.hpp"
#include "cli/doctor_sensors.hpp"
#include "cli/farm_flag.hpp"
#include "client/private_farm.hpp"
#include "client/watcher.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/self_test.hpp"
#include "worker/confinement.hpp"
#include "worker/devices.hpp"
#include "worker/environment.hpp"

namespace dicemill {
namespace {

class Doctor {
 public:
  /// Returns the exit status.
  int examine(const FarmFlag& farm) {
    check("compiler", [&] {
      compiled_.emplace(model_);
      if (const auto needs = compiled_->needs_for(find_cpu().tags)) {
        static_cast<void>(compiled_->build(*needs));
      }
      return "clang and lld build models";
    });
    if (problems_ > 0) {
      compiled_.reset();
      print("note", "compiler", "a worker needs none; without it, devices cannot be compared");
    }
    examine_cpu();
    examine_opencl();
    examine_sandbox();
    for (const auto& [subject, works, text] : examine_sensors()) {
      print(works ? "ok" : "note", subject, text);
    }
    check("private farm", [] {
      const PrivateFarm own({.device = "cpu"});
      query_status(own.token());
      return "a broker and a worker start here";
    });
    examine_farm(farm);
    fmt::print("\n{}\n", problems_ == 0
                             ? "all is well"
                             : fmt::format("{} problem{}", problems_, problems_ == 1 ? "" : "s"));
    return problems_ == 0 ? 0 : 1;
  }

 private:
  static void print(const char* verdict, const std::string& subject, const std::string& text) {
    fmt::print("{:<8}{}: {}\n", verdict, printable(subject), printable(text, true));
    std::fflush(stdout);
  }

  void fail(const std::string& subject, const std::string& text) {
    print("PROBLEM", subject, text);
    ++problems_;
  }

  /// `probe` says what it found, or throws an Error that says what to mend.
  void check(const std::string& subject, const std::function<std::string()>& probe) {
    try {
      print("ok", subject, probe());
    } catch (const Error& error) {
      fail(subject, error.what());
    }
  }

  void examine_cpu() {
    const Device cpu = find_cpu();
    if (!cpu.left_out.empty()) return compare(cpu, cpu.name, 1);
    // The first is the reference: the plainest code, on one thread.
    for (auto level = cpu.tags.begin() + 1; level != cpu.tags.end(); ++level) {
      compare(find_cpu(*level), fmt::format("{}, {}, 1 thread", cpu.name, *level), 1);
    }
    const unsigned threads = std::max(available_cores(), 2U);
    compare(cpu, fmt::format("{}, {}, {} threads", cpu.name, cpu.tags.back(), threads), threads);
  }

  void examine_opencl() {
    try {
      const std::vector<Device> devices = OpenclSearch().finish();
      for (const Device& device : devices) compare(device, device.name, 1);
      if (devices.empty()) {
        print("note", "opencl", "no device; to use a GPU, install its maker's OpenCL driver");
      }
    } catch (const Error& error) {
      fail("opencl",
           fmt::format("{}; mend or remove that driver, or use --device cpu", error.what()));
    }
  }

  void compare(const Device& device, const std::string& description, unsigned threads) {
    const std::string subject = fmt::format("{} ({})", device.id, description);
    if (!device.left_out.empty()) return print("note", subject, "left out: " + device.left_out);
    if (!compiled_) return print("note", subject, "found, but not tested");
    check(subject, [&] {
      const std::string found = fingerprint(device, threads);
      if (reference_.empty()) reference_ = found;
      if (found == reference_) return "self-test bits " + found;
      throw Error("self-test bits {} differ from {}; update its driver, or keep it out of farms",
                  found, reference_);
    });
  }

  /// In a child, since a device that is being doubted may crash.
  [[nodiscard]] std::string fingerprint(const Device& device, unsigned threads) const {
    const auto needs = compiled_->needs_for(device.tags);
    if (!needs) throw Error("{}", compiled_->cpu_only().value_or("no variant fits"));
    Command command{.arguments = {own_program(), "doctor", "--self-test", device.id, "--threads",
                                  std::to_string(threads)},
                    .environment = driver_environment()};
    for (const auto& [name, path] : compiled_->build(*needs).files) {
      command.arguments.push_back(fmt::format("--file={}={}", name, path.string()));
    }
    const Finished child = run_command(command);
    if (!child.exit.succeeded()) {
      throw Error("the self-test ended with {}: {}", child.exit.describe(), child.err);
    }
    return child.out.substr(child.out.rfind('\n') + 1);  // after anything that a driver printed
  }

  // Local runs need none, so its lack is no problem of this machine's.
  static void examine_sandbox() {
    const auto problem = sandbox_problem();
    if (!problem) return print("ok", "sandbox", "a worker's jobs can be confined");
    print("note", "sandbox", *problem + ". Until then a worker starts only with --no-sandbox");
  }

  void examine_farm(const FarmFlag& farm) {
    try {
      const auto token = farm.find();
      if (!token) return print("note", "farm", "none named by --farm or DICEMILL_FARM");
      const std::vector<std::string> troubles = examine_ports(*token);
      for (const std::string& trouble : troubles) fail("farm", trouble);
      if (!troubles.empty()) return;
      const wire::Snapshot status = query_status(*token);
      print("ok", "farm",
            fmt::format("the broker (version {}) at {} takes this {} token on all three ports; "
                        "workers: {}, jobs: {}",
                        status.version, token->address.text(), role_name(token->role),
                        status.workers.size(), status.jobs.size()));
    } catch (const Error& error) {
      fail("farm", error.what());
    }
  }

  Model model_ = self_test_model();
  std::optional<CompiledModel> compiled_;
  std::string reference_;
  int problems_ = 0;
};

}  // namespace

CommandAction declare_doctor(Flags& flags) {
  const FarmFlag farm(flags);
  // For the doctor's own children.
  const auto& device = flags.option("--self-test", "DEVICE", "");
  const auto& threads = flags.option("--threads", "N", "");
  const auto& named_files = flags.repeatable("--file", "NAME=PATH", "");
  return [&, farm] {
    if (!device) return Doctor().examine(farm);
    VariantFiles files;
    for (const std::string& named : named_files) {
      files[named.substr(0, named.find('='))] = named.substr(named.find('=') + 1);
    }
    const auto count = static_cast<unsigned>(parse_count(threads.value_or("1"), "--threads"));
    fmt::print("\n{}", self_test_fingerprint(*load_runner(*device, count, files)));
    return 0;
  };
}

}  // namespace dicemill

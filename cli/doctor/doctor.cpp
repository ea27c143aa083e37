#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/doctor/ports.hpp"
#include "cli/doctor/sensors.hpp"
#include "cli/flags/config_file.hpp"
#include "cli/flags/confinement_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/client/private_farm.hpp"
#include "common/client/watcher.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/self_test.hpp"
#include "worker/confinement.hpp"
#include "worker/devices/device_trial.hpp"
#include "worker/devices/devices.hpp"

namespace dicemill {
namespace {

class Doctor {
 public:
  /// `confinement` is what a worker would have.
  explicit Doctor(Confinement confinement) : confinement_(std::move(confinement)) {}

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
      print("note", "compiler", "a worker needs none; only the machine that submits a model does");
    }
    examine_sandbox();
    examine_cpu();
    examine_opencl();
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
    if (!compiled_) return compare(cpu, cpu.name + ", built-in code, 1 thread", 1);
    for (auto level = cpu.tags.begin() + 1; level != cpu.tags.end(); ++level) {
      compare(find_cpu(*level), fmt::format("{}, {}, 1 thread", cpu.name, *level), 1);
    }
    const unsigned threads = std::max(available_cores(), 2U);
    compare(cpu, fmt::format("{}, {}, {} threads", cpu.name, cpu.tags.back(), threads), threads);
  }

  void examine_opencl() {
    try {
      const std::vector<Device> devices = OpenclSearch().finish();
      for (const Device& device : devices) compare(device, device.name, available_cores());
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
    check(subject, [&] {
      const TrialResult result = DeviceTrial(own_program(),
                                             {.device = device.id,
                                              .identity = device.identity,
                                              .threads = threads,
                                              .confinement = confinement_},
                                             {.self_test = true, .cpu_code = cpu_code_for(device)})
                                     .finish();
      if (!result.failure.empty()) throw Error("{}", result.failure);
      if (result.fingerprint != right_self_test_fingerprint) {
        throw Error("self-test bits {} differ from {}; update its driver, or keep it out of farms",
                    result.fingerprint, right_self_test_fingerprint);
      }
      return fmt::format("self-test bits {}, {:.3g} million samples/s", result.fingerprint,
                         result.samples_per_second / 1e6);
    });
  }

  /// Put where a worker keeps its jobs' files. Empty if the device needs none, or there is no
  /// compiler.
  [[nodiscard]] fs::path cpu_code_for(const Device& device) const {
    if (!compiled_ || device.id != "cpu") return {};
    const auto needs = compiled_->needs_for(device.tags);
    if (!needs) throw Error("no variant fits");
    const std::string code = read_file(compiled_->build(*needs).files.at("code"));
    fs::path path = confinement_.cache_folder() / content_hash(code);
    write_file(path, code);
    return path;
  }

  // Local runs do not need one, so this does not count as a problem.
  void examine_sandbox() {
    if (!confinement_.sandbox) {
      return print("note", "sandbox", "switched off, so devices are tested without it");
    }
    const auto problem = sandbox_problem();
    if (!problem) {
      return print("ok", "sandbox",
                   "a worker's jobs can be confined; devices are tested inside it");
    }
    print("note", "sandbox", *problem + ". Until then a worker starts only with --no-sandbox");
    confinement_.sandbox = false;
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

  Confinement confinement_;
  Model model_ = self_test_model();
  std::optional<CompiledModel> compiled_;
  int problems_ = 0;
};

}  // namespace

CommandAction declare_doctor(Flags& flags) {
  const FarmFlag farm(flags);
  const auto& config = flags.option(
      "--config", "FILE", "A worker's settings (default: ~/.config/dicemill/worker.toml)");
  const ConfinementFlags confinement(flags);
  return [&, farm, confinement] {
    const fs::path file = config ? fs::path(*config) : default_config_file();
    if (config || access(file.c_str(), F_OK) == 0) {
      read_config_file(file, flags, {"--allow-read"},
                       [&] { static_cast<void>(confinement.as_given()); },
                       {"--allow-read", "--no-sandbox", "--memory", "--scratch"});
    }
    return Doctor(confinement.as_given()).examine(farm);
  };
}

}  // namespace dicemill

#include "tests/cli/workspace.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"

namespace dicemill {
namespace {

/// Plays a kernel's counters, so that a machine can be idle whatever else the real one does.
class PlayedKernel {
 public:
  PlayedKernel() {
    fs::create_directory(root() / "proc");
    write_file(root() / "proc/meminfo", "MemTotal: 8000 kB\nMemAvailable: 3000 kB\n");
    advance(false);
  }

  /// Each call stands for a long time, all of it idle or all of it busy.
  void advance(bool is_busy) {
    (is_busy ? busy_ : idle_) += 100'000;
    std::string text;
    for (const int cpu : allowed_cpus())
      text += fmt::format("cpu{} {} 0 0 {} 0 0 0 0\n", cpu, busy_, idle_);
    write_file(root() / "next", text);
    fs::rename(root() / "next", root() / "proc/stat");
  }
  [[nodiscard]] const fs::path& root() const { return folder_.path(); }

 private:
  TemporaryDirectory folder_;
  std::uint64_t busy_ = 0;
  std::uint64_t idle_ = 0;
};

TEST_CASE("mpirun starts ranks on an idle machine, which leaves the hostfile when it gets busy") {
  const Workspace here;
  const LocalBroker broker;
  PlayedKernel kernel;
  const Loop worker([&](int stop) {
    Worker(broker.token(Role::worker),
           {.name = "ada slots=99\n\x1b[2J",
            .devices = {.threads = 1, .device = "cpu"},
            .dedicated = true,
            .confinement = {.sandbox = false},
            .program = FAKE_EXECUTOR,
            .owner = {.reports_load = true, .root = kernel.root()}},
           stop)
        .run();
  });
  const Words hosts = {"hosts", "--farm", format_token(broker.token(Role::watch))};
  std::string hostfile;
  const auto ask_while = [&](bool is_busy) {
    kernel.advance(is_busy);
    hostfile = here.run(hosts + Words{"--idle", "--format", "mpi"}).out;
    return hostfile.empty() == is_busy;
  };
  REQUIRE(eventually([&] { return ask_while(false); }));
  const Json machine = here.result(hosts).at("hosts").at(0);
  const std::size_t cores = allowed_cpus().size();
  CHECK(hostfile == fmt::format("{} slots={}\n", machine.at("address").get<std::string>(), cores));
  CHECK(machine.at("memory_available") == 3000 * 1024);
  CHECK(!contains(here.run(hosts).out, "\x1b"));

  // With no -np it fills every slot. It gets no ssh, so the address must be this machine's.
  here.write("hostfile", hostfile);
  const Finished mpi =
      run_command({.arguments = {"mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", "false",
                                 "--bind-to", "none", "--hostfile", "hostfile", "echo", "rank"},
                   .directory = here.path()});
  CHECK_MESSAGE(mpi.out.size() == cores * std::string("rank\n").size(), mpi.err);

  REQUIRE(eventually(
      [&] { return ask_while(true) && here.result(hosts)["hosts"][0]["state"] == "busy"; }));
}

TEST_CASE("hosts and watch name what is wrong with their flags") {
  const Workspace here;
  CHECK(contains(here.complaint({"hosts", "--format", "slurm"}, 2), "table, json or mpi"));
  CHECK(contains(here.run({"hosts", "--json", "--format", "mpi"}).out, "contradict"));
  CHECK(contains(here.complaint({"watch", "--topic", "events"}, 2), "load or event"));
}

}  // namespace
}  // namespace dicemill

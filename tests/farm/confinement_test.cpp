
#include <fmt/ranges.h>

#include <csignal>

#include "common/base/hash.hpp"
#include "common/protocol/host.hpp"
#include "tests/farm/local_farm.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/skip.hpp"
#include "worker/executor/executor_process.hpp"
#include "worker/executor/executor_settings.hpp"

namespace dicemill {
namespace {

fs::path scratches() { return cache_directory("scratch") / host_name(); }

bool skips_sandbox() {
  static const auto problem = sandbox_problem();
  if (problem) skip(*problem);
  return problem.has_value();
}

/// A worker whose one job runs shell scripts, beside a folder of its owner's.
struct ShellFarm {
  ShellFarm() {
    fs::create_directories(owner / "shared/keys");
    for (const char* name : {"diary", "shared/table", "shared/keys/token", "data"}) {
      write_file(owner / name, std::string("text of ") + name);
    }
    fs::create_symlink(owner / "diary", owner / "shared/link");
  }

  void start(const Confinement& confinement) {
    // NOLINTNEXTLINE(modernize-make-unique): a Loop cannot be moved
    worker.reset(new Loop(start_worker(broker, "ada", true, confinement)));
    job = open_job(client, {{"data", owner / "data"}});
  }

  std::string shell(const std::string& script) {
    return run_one(client, job, fmt::format("shell owner='{}'; {}", owner.string(), script));
  }

  /// For each Python expression, "ok" or the name of its errno.
  std::string outcomes(const std::vector<std::string>& expressions) {
    return shell(fmt::format(R"(cd "$owner"; /usr/bin/python3 -I - <<'END'
import errno, fcntl, os, resource, socket, sys
for line in """{}""".split("\n"):
    try:
        eval(line)
        print("ok", end=" ")
    except OSError as error:
        print(errno.errorcode[error.errno], end=" ")
END)",
                             fmt::join(expressions, "\n")));
  }

  TemporaryDirectory folder;
  fs::path owner = folder.path();
  LocalBroker broker;
  std::unique_ptr<Loop> worker;
  Client client{broker.token(Role::submit)};
  JobId job = 0;
};

void start_script(ExecutorProcess& executor, const std::string& script) {
  executor.send(wire::LoadJob{1, "cpu"});
  executor.send(wire::OpenBatch{1, 1, "shell " + script});
  executor.send(wire::Lease{.job = 1, .batch = 1, .device = "cpu", .range = {0, 1}});
}

bool says(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

char state_of(pid_t process) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", process));
  return stat.at(stat.rfind(')') + 2);
}

TEST_CASE_FIXTURE(ShellFarm, "a sandbox reads its files and what is shared, and nothing else") {
  if (skips_sandbox()) return;
  const fs::path state = fs::path(std::getenv("XDG_STATE_HOME"));
  fs::create_directories(state / "dicemill");
  write_file(state / "dicemill/secret", "");
  start(
      {.allow_read = {owner / "shared", state, "/proc"}, .secrets = {owner / "shared/keys/token"}});
  CHECK(shell(R"(cat "$1" "$owner/shared/table")") == "text of datatext of shared/table");
  CHECK(
      outcomes({"open('diary')", "os.listdir()", "open('shared/link')", "open('shared/keys/token')",
                "open('/etc/passwd')", fmt::format("open('{}/dicemill/secret')", state.string()),
                fmt::format("open('/proc/{}/cmdline')", getpid())}) ==
      "EACCES EACCES EACCES EACCES EACCES EACCES EACCES ");
  CHECK(says(shell(R"(ls "${1%/*}")"), "Permission denied"));
}

TEST_CASE_FIXTURE(ShellFarm, "a sandbox changes nothing outside its scratch folder") {
  if (skips_sandbox()) return;
  start({.allow_read = {owner / "shared"}});
  const fs::path table = owner / "shared/table";
  const auto written = fs::last_write_time(table);
  const std::string results =
      outcomes({"open('new', 'w')", "open('shared/table', 'a')", "os.remove('diary')",
                "os.truncate('diary', 0)", "os.open('shared/table', os.O_RDONLY | os.O_TRUNC)",
                "os.chmod('diary', 0o666)", "os.fchmod(os.open('shared/table', 0), 0o666)",
                "os.utime('shared/table', (0, 0))", "os.setxattr('diary', 'user.x', b'x')",
                "os.link('shared/table', os.environ['TMPDIR'] + '/link')"});
  CHECK_MESSAGE(!says(results, "ok"), results);
  CHECK(std::count(results.begin(), results.end(), ' ') == 10);
  CHECK(says(shell(R"(ln -s "$owner/diary" near; chmod 666 near)"), "not permitted"));
  CHECK(shell(R"({ echo evil > "$1"; } 2>/dev/null; cat "$1")") == "text of data");
  CHECK(read_file(table) == "text of shared/table");
  CHECK((fs::last_write_time(table) == written));
  CHECK(fs::status(owner / "diary").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(shell(R"([ "$HOME" = "$TMPDIR" ] && [ "$XDG_CACHE_HOME" = "$PWD" ] && echo own)") ==
        "own\n");
}

TEST_CASE_FIXTURE(ShellFarm, "a sandbox reaches no socket and no process but its own") {
  if (skips_sandbox()) return;
  Child neighbour({.arguments = {"sleep", "60"}});
  const std::string connect = fmt::format("socket.socket().connect(('127.0.0.1', {}))",
                                          broker.token(Role::watch).address.port);
  SUBCASE("confined") {
    start({});
    CHECK(outcomes({connect, "socket.socket(socket.AF_UNIX)",
                    "socket.socketpair(type=socket.SOCK_DGRAM)", "socket.socketpair()"}) ==
          "EACCES EACCES ENOSYS ok ");
    CHECK(
        outcomes({fmt::format("os.kill({}, 15)", neighbour.id()),
                  fmt::format("os.killpg({}, 15)", neighbour.id()),
                  fmt::format("fcntl.fcntl(1, fcntl.F_SETOWN, {})", neighbour.id()),
                  fmt::format("resource.prlimit({}, resource.RLIMIT_CPU, (1, 1))", neighbour.id()),
                  "os.kill(os.getpid(), 0)"}) == "EPERM EPERM EPERM ENOSYS ok ");
  }
  SUBCASE("not confined") {
    start({.sandbox = false});
    CHECK(outcomes({connect, "open('diary')", fmt::format("os.kill({}, 0)", neighbour.id())}) ==
          "ok ok ok ");
  }
  CHECK_FALSE(neighbour.poll());
}

TEST_CASE_FIXTURE(ShellFarm, "a sandbox keeps the priority and the cores that it was given") {
  if (skips_sandbox()) return;
  start({});
  CHECK(outcomes({"os.setpriority(os.PRIO_PROCESS, 0, 0)",
                  "os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))"}) ==
        "EACCES EPERM ");
  CHECK(shell("taskset 1 nproc") == shell("nproc"));
  CHECK(says(shell("unshare --user true"), "failed"));
}

TEST_CASE_FIXTURE(ShellFarm, "ordinary programs run in a sandbox") {
  if (skips_sandbox()) return;
  start({});
  CHECK(
      shell("seq 3 | sort -r | tr -d '\\n' > f; mkdir d; cp -p f d; sed -i s/3/4/ d/f; cat d/f") ==
      "421");
  CHECK(shell("echo 'echo ran' > s; chmod +x s; touch -d @7 s; ./s; stat -c %Y s") == "ran\n7\n");
  CHECK(shell("timeout 0.01 sleep 60; echo $?") == "124\n");
  CHECK(shell(R"sh(/usr/bin/python3 -I -c 'import shutil, subprocess, tempfile
shutil.copy2("/bin/true", tempfile.mkdtemp())
child = subprocess.Popen(["sleep", "60"], start_new_session=True)
child.kill()
print(child.wait())')sh") == "-9\n");
}

TEST_CASE("an executor that passes a bound is killed, and the flag is named") {
  const Confinement bounds{
      .sandbox = !sandbox_problem(), .memory = 200U << 20U, .scratch = 1U << 20U};
  ExecutorProcess executor(executor_command(FAKE_EXECUTOR, {.confinement = bounds}));
  std::string expected = "limit of 1M of scratch files; `dicemill worker --scratch";
  std::string script = R"(cd "$TMPDIR"; )";
  SUBCASE("memory, in two children") {
    script += "for i in 1 2; do dd if=/dev/zero bs=120M count=1 | sleep 60 & done; wait";
    expected = "limit of 200M of memory; `dicemill worker --memory";
  }
  SUBCASE("scratch") { script += "head -c 700K /dev/urandom | tee a > b; sleep 60"; }
  SUBCASE("scratch, in a file without a name") {
    script += "exec > a; rm a; head -c 1500K /dev/urandom; sleep 60";
  }
  start_script(executor, script);
  std::string cause;
  eventually(
      [&] { return !executor.receive() && !(cause = executor.death().value_or("")).empty(); });
  CHECK_MESSAGE(says(cause, expected), cause);
  CHECK(fs::is_empty(scratches()));
}

TEST_CASE_FIXTURE(ShellFarm, "a job waits for room in the cache, unless it can never fit") {
  const std::string content(700'000, 'x');
  write_file(owner / "data", content);
  write_file(owner / "second", content + "y");
  start({.sandbox = false, .cache = 1U << 20U});
  CHECK(run_one(client, job, "hash") == content_hash(content));

  const JobId large = open_job(client, {{"a", owner / "data"}, {"b", owner / "second"}});
  client.submit(large, {"work", 1});
  CHECK(says(await<DeviceRefused>(client).reason, "limit of 1M; `dicemill worker --cache"));

  client.submit(open_job(client, {{"data", owner / "second"}}), {"hash", 1});
  CHECK(run_one(client, job, "hash") == content_hash(content));
  client.close_job(job);
  CHECK(await<RangeResult>(client).result == content_hash(content + "y"));
  CHECK_FALSE(fs::exists(cache_directory("files") / content_hash(content)));
}

TEST_CASE_FIXTURE(ShellFarm, "kill -9 of a worker leaves no descendant and no scratch") {
  Child mortal({.arguments = {FAKE_EXECUTOR, "worker", format_token(broker.token(Role::worker))}});
  job = open_job(client);
  shell(R"(cd "$TMPDIR"; mkdir d; touch d/f; chmod 500 d; setsid sleep 60 & (setsid sleep 60 &))");
  const std::vector<pid_t> processes = descendants(mortal.id());
  REQUIRE(processes.size() >= 4);
  REQUIRE_FALSE(fs::is_empty(scratches()));
  SUBCASE("running") {}
  SUBCASE("stopped") {
    for (const pid_t process : processes) kill(process, SIGSTOP);
  }
  kill(mortal.id(), SIGKILL);
  CHECK(eventually([&] { return std::none_of(processes.begin(), processes.end(), is_running); }));
  CHECK(fs::is_empty(scratches()));
}

TEST_CASE("an executor is stopped and resumed with all that it started, at idle priority") {
  fs::create_directories(scratches() / "abandoned/deep");
  ExecutorProcess executor(executor_command(
      FAKE_EXECUTOR, {.idle_priority = true, .confinement = {.sandbox = !sandbox_problem()}}));
  start_script(executor, "(setsid sleep 60 &)");
  int answers = 0;
  REQUIRE(eventually([&] { return (answers += executor.receive() ? 1 : 0) == 2; }));
  CHECK_FALSE(fs::exists(scratches() / "abandoned"));

  const std::vector<pid_t> all = executor.processes();
  REQUIRE(all.size() == 3);
  const auto stopped = [&] {
    return std::count_if(all.begin(), all.end(), [](pid_t one) { return state_of(one) == 'T'; });
  };
  executor.stop();
  CHECK(eventually([&] { return stopped() == 2; }));
  executor.resume();
  CHECK(eventually([&] { return stopped() == 0; }));

  for (const pid_t process : {all[1], all[2]}) {
    CHECK(sched_getscheduler(process) == SCHED_IDLE);
    const fs::path group = fmt::format("/proc/{}/autogroup", process);
    if (!fs::exists(group)) continue;
    CHECK(eventually(
        [&] { return getsid(process) == process && says(read_file(group), "nice 19"); }));
  }
}

}  // namespace
}  // namespace dicemill

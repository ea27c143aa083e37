#pragma once

#include <csignal>

#include "tests/cli/workspace.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/farm.hpp"

namespace dicemill {

/// A broker and a sampler service, and the folder of a user called ada. Workers are the test's.
struct ServedFarm : Workspace {
  ServedFarm() {
    write("line.toml",
          "[model]\nexpression = 'x[0]'\nbounds = [[0, 1]]\n[sampler]\nmethod = 'plain'\nsamples = "
          "4096\n");
  }

  void start_service(const Words& flags = {}) {
    service.reset();
    service.emplace(Words{"sampler", "--state", state.path()} + keeper + flags).await("serving");
  }
  [[nodiscard]] Words token_of(const std::string& person) const {
    const Finished made = run({"token", "submit", "--state", broker.state(), "--name", person});
    REQUIRE_MESSAGE(made.exit.succeeded(), made.err);
    return {"--farm", made.out};
  }

  [[nodiscard]] std::string submit(const Words& arguments) const {
    return result(Words{"submit"} + arguments + ada).at("id");
  }
  [[nodiscard]] Json jobs() const { return result(Words{"jobs"} + ada).at("jobs"); }
  [[nodiscard]] Json job(const std::string& id) const {
    for (const Json& listed : jobs()) {
      if (listed.at("id") == id) return listed;
    }
    return {};
  }
  [[nodiscard]] Json fetch(const std::string& id, int status = 0) const {
    return result(Words{"fetch", id, "--wait"} + ada, status);
  }
  [[nodiscard]] std::string failure_of(const std::string& id) const {
    return complaint(Words{"fetch", id, "--wait"} + ada, 1);
  }
  /// A job whose sampler is this shell script.
  [[nodiscard]] std::string submit_script(const std::string& script) const {
    write("script.sh", script);
    write("script.toml",
          "[model]\nexpression = 'x[0]'\nbounds = [[0, 1]]\n[sampler]\ncommand = ['sh', "
          "'script.sh']\n");
    return submit({"script.toml"});
  }

  TestBroker broker;
  Words keeper = {"--farm", broker.token("submit")};
  Words ada = token_of("ada");
  TemporaryDirectory state;
  std::optional<Background> service;
};

}  // namespace dicemill

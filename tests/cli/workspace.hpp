#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common/base/os/process.hpp"

namespace dicemill {

using Json = nlohmann::json;

inline std::string example(const std::string& name) {
  return DICEMILL_SOURCE_DIR "/examples/" + name;
}

inline bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

/// All of a result that must be the same bits on any pool.
inline Json bits_of(const Json& result) {
  return {result.at("outputs"), result.at("histograms"), result.at("samples"), result.at("status")};
}

/// How many of its own errors an estimate lies from the truth.
inline double errors_from(const Json& estimate, double exact) {
  return std::abs(estimate.at("mean").get<double>() - exact) / estimate.at("error").get<double>();
}

/// A user's folder, in which they run `dicemill`.
class Workspace {
 public:
  void write(const std::string& name, std::string_view text) const {
    write_file(path() / name, text);
  }

  [[nodiscard]] Finished run(const Words& arguments) const {
    return run_command({.arguments = Words{DICEMILL_PROGRAM} + arguments, .directory = path()});
  }

  /// The result of a run that must end with this exit status.
  [[nodiscard]] Json result(const Words& arguments, int status = 0) const {
    const Finished finished = run(arguments + Words{"--json"});
    REQUIRE_MESSAGE(finished.exit.status == status, finished.err, finished.out);
    return Json::parse(finished.out);
  }

  /// The message of a run that must end with this exit status, and print no result.
  [[nodiscard]] std::string complaint(const Words& arguments, int status) const {
    const Finished finished = run(arguments);
    CHECK_MESSAGE(finished.exit.status == status, finished.err);
    CHECK(finished.out.empty());
    return finished.err;
  }

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }

 private:
  TemporaryDirectory folder_;
};

}  // namespace dicemill

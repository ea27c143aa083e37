#pragma once

#include <doctest/doctest.h>

#include <string>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "sampler/job/job_file.hpp"

namespace dicemill {

/// A scratch folder in which to write a job and its files. It holds a model.c.
class JobFolder {
 public:
  JobFolder() { write("model.c", "void model(Sample *s) {}\n"); }

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }
  void write(const std::string& name, std::string_view text) const {
    write_file(path() / name, text);
  }

  [[nodiscard]] Job read(std::string_view text, const JobOverrides& overrides = {}) const {
    write("job.toml", text);
    return read_job_file(path() / "job.toml", overrides);
  }

  /// Why `action` is refused, with this folder's name taken out.
  template <typename Action>
  [[nodiscard]] std::string refusal_of(Action action) const {
    try {
      action();
    } catch (const InputError& error) {
      std::string message = error.what();
      const std::string prefix = path().string() + "/";
      for (auto at = message.find(prefix); at != std::string::npos; at = message.find(prefix)) {
        message.erase(at, prefix.size());
      }
      return message;
    }
    return "accepted";
  }

  [[nodiscard]] std::string refusal(std::string_view text, const JobOverrides& flags = {}) const {
    return refusal_of([&] { return read(text, flags); });
  }

 private:
  TemporaryDirectory folder_;
};

/// Lines 1 and 2 of a job.
inline const std::string model_lines = "[model]\nsource = \"model.c\"\n";

/// A message must start with `start`, and go on to a next step.
inline void check_message(const std::string& message, const std::string& start) {
  CHECK(message.substr(0, start.size()) == start);
  CHECK_MESSAGE(message.find("; ") != std::string::npos, message);
}

}  // namespace dicemill

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include "kernels/compiler/model_cache.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

/// Sets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// An empty cache, and a clang that logs each time that it is started.
struct EmptyCache {
  EmptyCache() { install_clang(""); }

  void install_clang(std::string_view flags) const {
    write_file(script, fmt::format("#!/bin/sh\necho \"$*\" >>'{}'\nexec '{}' {} \"$@\"\n",
                                   log.string(), real_clang, flags));
    fs::permissions(script, fs::perms::owner_all);
  }

  /// The arguments of each clang that was started since the last call.
  [[nodiscard]] std::string take_calls() const {
    std::string calls = fs::exists(log) ? read_file(log) : "";
    fs::remove(log);
    return calls;
  }

  [[nodiscard]] Model source_model(std::string_view above, std::string_view value) const {
    Model model{.source = folder.path() / "model.c"};
    write_file(model.source,
               fmt::format("{}\nvoid model(Sample *s) {{ s->out.value = {}; }}\n", above, value));
    return model;
  }

  static double value_of(const Model& model, const SourceFiles& stored = {}) {
    const auto runner = load_runner("cpu", 1, CompiledModel(model, stored).build_for_this_cpu());
    return run_round(*runner, values_round(1)).values.at(0);
  }

  // The portable files are unpacked once for the process, so that must be in the lasting cache.
  fs::path portable = portable_folder();
  const char* chosen_clang = std::getenv("DICEMILL_CLANG");
  std::string real_clang = chosen_clang == nullptr ? "clang" : chosen_clang;
  TemporaryDirectory folder;
  fs::path script = folder.path() / "clang";
  fs::path log = folder.path() / "calls";
  ScopedVariable cache{"XDG_CACHE_HOME", folder.path()};
  ScopedVariable clang{"DICEMILL_CLANG", script};
};

TEST_CASE_FIXTURE(EmptyCache, "a cached model starts no clang, and a changed one is not stale") {
  CHECK(value_of({.expression = "1 + DIM"}) == 1);
  CHECK(value_of(source_model("#define N 2", "N")) == 2);
  CHECK(contains(take_calls(), "-ast-dump"));
  CHECK(value_of({.expression = "1 + DIM"}) == 1);
  CHECK(value_of(source_model("#define N 2", "N")) == 2);
  CHECK(take_calls() == "");

  CHECK(value_of({.expression = "3 + DIM"}) == 3);
  CHECK(value_of({.expression = "3 + DIM", .bounds = {{}}}) == 4);
  const Model model = source_model("#define N 5", "N");
  CHECK(value_of(model) == 5);
  const std::string stored = "void model(Sample *s) { s->out.value = 6; }";
  CHECK(value_of(model, {{source_key(model.source), stored}}) == 6);
}

TEST_CASE_FIXTURE(EmptyCache, "a changed header is read again, however it is included") {
  const fs::path header = folder.path() / "n.h";
  for (const Model& model :
       {source_model("#inc\\\nlude \"n.h\"", "N"),
        Model{.expression = fmt::format("\n#include \"{}\"\nN", header.string())}}) {
    for (const int number : {1, 2}) {
      write_file(header, fmt::format("#define N {}\n", number));
      CHECK(value_of(model) == number);
    }
  }
}

TEST_CASE_FIXTURE(EmptyCache, "nothing that another clang made is used") {
  const Model model{.expression = "N"};
  for (const int number : {1, 2}) {
    install_clang(fmt::format("-DN={}", number));
    CHECK(value_of(model) == number);
    CHECK(contains(take_calls(), "stages.c"));
  }
}

TEST_CASE_FIXTURE(EmptyCache, "a key covers each argument and input, and where each one ends") {
  const std::set<std::string> keys = {cache_key({"a"}, {"b"}), cache_key({"a"}, {"c"}),
                                      cache_key({"c"}, {"b"}), cache_key({"a", "b"}, {}),
                                      cache_key({"a b"}, {}),  cache_key({"ab"}, {""})};
  CHECK(keys.size() == 6);
}

TEST_CASE_FIXTURE(EmptyCache, "files that a power cut left short are made again") {
  const Model model{.expression = "7", .bounds = {{}}};
  CHECK(value_of(model) == 7);
  for (const bool cuts_keys : {false, true}) {
    for (const auto& file : fs::directory_iterator(cache_directory("models"))) {
      if ((file.path().extension() == ".key") != cuts_keys) continue;
      fs::resize_file(file, file.file_size() / 2);
    }
    CHECK(value_of(model) == 7);
  }
}

TEST_CASE_FIXTURE(EmptyCache, "a full cache loses only files that have long gone unused") {
  const fs::path fresh = add_to_cache("fresh.key", "fresh");
  const fs::path unused = add_to_cache("unused.key", "unused");
  const auto month_ago = fs::file_time_type::clock::now() - std::chrono::hours(24 * 30);
  fs::resize_file(unused, 1U << 30U);
  fs::last_write_time(unused, month_ago);
  fs::last_write_time(fresh.parent_path().string() + ".trimmed", month_ago);
  add_to_cache("new.key", "new");
  CHECK_FALSE(fs::exists(unused));
  CHECK(find_cached("fresh.key") == fresh);
}

TEST_CASE_FIXTURE(EmptyCache, "OpenCL's syntax is checked only for such a device, and only once") {
  const Model model = source_model("struct S { int bit : 1; };", "1");
  const CompiledModel compiled(model);
  CHECK(compiled.needs_for(find_cpu().tags));
  CHECK_FALSE(contains(take_calls(), "spir64"));

  const auto fits_opencl = [&] { return compiled.needs_for({"opencl"}).has_value(); };
  auto other_thread = std::async(std::launch::async, fits_opencl);
  CHECK_FALSE(fits_opencl());
  CHECK_FALSE(other_thread.get());
  CHECK(std::ranges::count(take_calls(), '\n') == 1);
}

TEST_CASE_FIXTURE(EmptyCache, "of a compiler and its linker, the one at fault is named") {
  const Model model{.expression = "1"};
  install_clang("-Ddm_evaluate_lanes=1");
  CHECK_THROWS_WITH(value_of(model), doctest::Contains("sample_loop.h"));
  write_file(script, fmt::format("#!/bin/sh\nexec '{}' \"$@\" -w -fuse-ld=none\n", real_clang));
  fs::permissions(script, fs::perms::owner_all);
  CHECK_THROWS_WITH(value_of(model), doctest::Contains("apt install lld"));
}

}  // namespace
}  // namespace dicemill

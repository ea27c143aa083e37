#include "worker/files/file_cache.hpp"

#include <doctest/doctest.h>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

struct SharedCache {
  static wire::FileRef file(const std::string& name) { return {name, content_hash(name), 10'000}; }

  // As a job does that has come and gone, this many hours ago.
  void leave(const std::string& name, int hours) const {
    write_file(folder / content_hash(name), std::string(10'000, 'x'));
    fs::last_write_time(folder / content_hash(name),
                        fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }
  [[nodiscard]] bool keeps(const std::string& name) const {
    return fs::exists(folder / content_hash(name));
  }

  SharedCache() {
    fs::create_directory(folder);
    leave("old", 3);
    leave("middle", 2);
    leave("new", 1);
  }

  TemporaryDirectory root;
  fs::path folder = root.path() / "files";
  FileCache ours{folder, 30'000};
  FileCache theirs{folder, 30'000};
};

TEST_CASE_FIXTURE(SharedCache, "the least recently used file goes first") {
  REQUIRE(ours.hold(1, {file("old")}));
  ours.release(1);
  REQUIRE(ours.hold(2, {file("fresh")}));
  CHECK(keeps("old"));
  CHECK_FALSE(keeps("middle"));
  CHECK(keeps("new"));
}

TEST_CASE_FIXTURE(SharedCache, "a file that any worker's job holds stays") {
  REQUIRE(theirs.hold(1, {file("old"), file("middle")}));
  leave("old", 3);
  REQUIRE(ours.hold(1, {file("fresh")}));
  CHECK_FALSE(keeps("new"));
  CHECK_FALSE(ours.hold(2, {file("later")}));
  CHECK(keeps("old"));
  theirs.release(1);
  CHECK(ours.hold(2, {file("later")}));
}

TEST_CASE_FIXTURE(SharedCache, "a job that can never fit evicts nothing") {
  CHECK_THROWS_WITH_AS(ours.hold(1, {file("a"), file("b"), file("c"), file("d")}),
                       doctest::Contains("--cache"), Error);
  CHECK(keeps("old"));
}

TEST_CASE("a bound is read as people type it") {
  CHECK(parse_size("2G", "--cache") == 2ULL << 30U);
  CHECK(parse_size(" 1.5 GiB", "--cache") == 3ULL << 29U);
  CHECK(parse_size("64kb", "--cache") == 65536);
  CHECK(parse_size("1e6", "--cache") == 1'000'000);
  CHECK(size_text(3ULL << 29U) == "1.5G");
  for (const char* text : {"", "G", "-1G", "2X", "nan", "1e30T", "1,5G"}) {
    CHECK_THROWS_WITH_AS(parse_size(text, "--cache"), doctest::Contains("is not a size"),
                         InputError);
  }
}

}  // namespace
}  // namespace dicemill

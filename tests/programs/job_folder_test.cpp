#include "programs/process/job_folder.hpp"

#include <doctest/doctest.h>

#include <fstream>

namespace dicemill {
namespace {

TEST_CASE("a program outside the sandbox cannot change the cache through its folder") {
  const TemporaryDirectory cache;
  const fs::path cached = cache.path() / "hash";
  constexpr std::size_t size = 17U << 20U;
  write_file(cached, std::string(size, 'x'));
  const JobFolder folder({{"files/data/mesh", {cached}}});
  const fs::path mesh = folder.make_copy(0) / "data/mesh";
  fs::permissions(mesh, fs::perms::owner_all);
  std::ofstream(mesh) << "changed";
  CHECK(fs::file_size(mesh) == 7);
  CHECK(fs::file_size(cached) == size);
}

TEST_CASE("shipped files are plain files, and small ones are each copy's own") {
  const TemporaryDirectory cache;
  write_file(cache.path() / "small", "text");
  write_file(cache.path() / "large", std::string(17U << 20U, 'x'));
  const JobFolder folder(
      {{"files/a", {cache.path() / "small"}}, {"files/b", {cache.path() / "large"}}});
  const fs::path copy = folder.make_copy(0);
  CHECK(fs::hard_link_count(copy / "a") == 1);
  CHECK(fs::is_regular_file(fs::symlink_status(copy / "b")));
}

}  // namespace
}  // namespace dicemill

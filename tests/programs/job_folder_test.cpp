#include "programs/job_folder.hpp"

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

}  // namespace
}  // namespace dicemill

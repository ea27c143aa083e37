#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "common/base/os/files.hpp"

int main(int argc, char** argv) {
  // Tests neither read nor fill the user's own caches, state, settings or farm.
  const dicemill::TemporaryDirectory home;
  setenv("XDG_CACHE_HOME", (home.path() / "cache").c_str(), 1);
  setenv("XDG_STATE_HOME", (home.path() / "state").c_str(), 1);
  setenv("XDG_CONFIG_HOME", (home.path() / "config").c_str(), 1);
  setenv("DICEMILL_OWNER_DIR", (home.path() / "owner").c_str(), 1);
  unsetenv("DICEMILL_FARM");
  return doctest::Context(argc, argv).run();
}

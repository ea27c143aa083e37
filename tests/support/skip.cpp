#include "tests/support/skip.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

void skip(const std::string& reason) {
  MESSAGE("SKIPPED: ", reason);
  const char* list = std::getenv("DICEMILL_SKIP_LIST");
  if (list == nullptr) return;
  const doctest::TestCaseData& test = *doctest::getContextOptions()->currentTest;
  const fs::path file = test.m_file.c_str();
  std::string line = fmt::format("{}/{}, \"{}\": {}", file.parent_path().filename().string(),
                                 file.filename().string(), test.m_name, reason);
  std::replace(line.begin(), line.end(), '\n', ' ');
  // In one write, since other test programs append too.
  const bool is_listed = (std::ofstream(list, std::ios::app) << line + '\n' << std::flush).good();
  CHECK_MESSAGE(is_listed, "cannot write ", std::string(list));
}

}  // namespace dicemill

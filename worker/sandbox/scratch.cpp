#include "worker/sandbox/scratch.hpp"

namespace dicemill {
namespace {

fs::path cleared_parent(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) throw_unwritten(parent, error.value());
  remove_unlocked(parent);
  return fs::canonical(parent);
}

}  // namespace

Scratch::Scratch(const fs::path& parent) : folder_(cleared_parent(parent)) {}

}  // namespace dicemill

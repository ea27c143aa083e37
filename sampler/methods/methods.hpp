#pragma once

#include <memory>
#include <string>

#include "sampler/sampler.hpp"

namespace dicemill {

/// The built-in method of this name, which is one of method_names().
std::unique_ptr<Sampler> make_sampler(const std::string& method);

}  // namespace dicemill

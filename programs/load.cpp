#include "programs/load.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_program(const std::string& manifest,
                                     [[maybe_unused]] const Workplace& place) {
  const std::string kind = nlohmann::json::parse(manifest).at("kind");
  throw Error("it cannot run programs of the kind '{}'; use the same version on every machine",
              kind);
}

}  // namespace dicemill

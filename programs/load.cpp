#include "programs/load.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "programs/runners/call_runner.hpp"
#include "programs/runners/map_runner.hpp"
#include "programs/runners/points_runner.hpp"
#include "programs/runners/solver_runner.hpp"
#include "programs/runners/tasks_runner.hpp"

namespace dicemill {

std::unique_ptr<Runner> load_program(const std::string& manifest, const ProgramContext& place) {
  const std::string kind = nlohmann::json::parse(manifest).at("kind");
  if (kind == "points v2") return load_points_runner(manifest, place);
  if (kind == "tasks") return load_tasks_runner(manifest, place);
  if (kind == "map v2") return load_map_runner(place);
  if (kind == "calls") return load_call_runner(manifest, place);
  if (kind == "solver") return load_solver_runner(manifest, place);
  throw Error("it cannot run programs of the kind '{}'; use the same version on every machine",
              kind);
}

}  // namespace dicemill

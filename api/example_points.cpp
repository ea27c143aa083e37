#include "dicemill/samples.hpp"
#include "kernels/host_model.hpp"

namespace dicemill {

std::vector<double> example_points(const Model& model, std::size_t count) {
  // The outputs may not be known yet.
  HostModel host(Model{.bounds = model.bounds,
                       .inputs = model.inputs,
                       .tables = model.tables,
                       .correlations = model.correlations});
  host.set_round({.strands = {{0, count}}});
  return host.points_in({0, count}).coordinates;
}

}  // namespace dicemill

#include "dicemill/hosts.hpp"

#include "common/client/farm_access.hpp"
#include "common/client/machines.hpp"
#include "common/client/watcher.hpp"

namespace dicemill {

std::vector<HostInfo> hosts(const HostOptions& options) {
  const auto token = named_farm(options.farm);
  if (!token) {
    throw InputError(
        "no farm is given: set `farm` or DICEMILL_FARM to what `dicemill token watch` prints");
  }
  return machines_of(query_status(*token).workers, options.only_idle);
}

}  // namespace dicemill

#pragma once

// The whole library: samplers of your own (docs/samplers.md), the task farm (docs/tasks.md), and
// the load of its machines (docs/telemetry.md).

#include "dicemill/boxes.hpp"
#include "dicemill/channels.hpp"
#include "dicemill/hosts.hpp"
#include "dicemill/model.hpp"
#include "dicemill/round.hpp"
#include "dicemill/run.hpp"
#include "dicemill/sampler.hpp"
#include "dicemill/tasks.hpp"

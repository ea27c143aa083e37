#pragma once

// The whole library: samplers of your own (docs/samplers.md), and the task farm (docs/tasks.md).

#include "dicemill/boxes.hpp"
#include "dicemill/channels.hpp"
#include "dicemill/model.hpp"
#include "dicemill/round.hpp"
#include "dicemill/run.hpp"
#include "dicemill/sampler.hpp"
#include "dicemill/tasks.hpp"

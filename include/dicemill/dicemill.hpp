#pragma once

// All that a sampler of your own needs. docs/samplers.md is the manual.

#include "dicemill/boxes.hpp"
#include "dicemill/channels.hpp"
#include "dicemill/model.hpp"
#include "dicemill/round.hpp"
#include "dicemill/run.hpp"
#include "dicemill/sampler.hpp"

#pragma once

// The whole library. Start with dicemill::Farm, in farm.hpp.

#include "dicemill/boxes.hpp"
#include "dicemill/channels.hpp"
#include "dicemill/differences.hpp"
#include "dicemill/explain.hpp"
#include "dicemill/farm.hpp"
#include "dicemill/hosts.hpp"
#include "dicemill/job.hpp"
#include "dicemill/map.hpp"
#include "dicemill/model.hpp"
#include "dicemill/progress.hpp"
#include "dicemill/result.hpp"
#include "dicemill/round.hpp"
#include "dicemill/run.hpp"
#include "dicemill/run_file.hpp"
#include "dicemill/sampler.hpp"
#include "dicemill/samples.hpp"
#include "dicemill/statistics.hpp"
#include "dicemill/submitted.hpp"
#include "dicemill/tasks.hpp"
#include "dicemill/time_kinds.hpp"

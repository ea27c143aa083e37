#pragma once

#include <string>

#include "common/protocol/telemetry.hpp"
#include "dicemill/hosts.hpp"
#include "dicemill/submitted.hpp"

namespace dicemill {

// Each is one line of plain ASCII, without its newline.

/// What `status --json` prints.
std::string status_json(const wire::Snapshot& snapshot);

/// What `hosts --json` prints.
std::string hosts_json(const std::vector<HostInfo>& machines);

/// What `watch` prints.
std::string watch_json(const wire::Snapshot& snapshot);
std::string watch_json(const wire::Event& happening);

std::string submitted_json(const std::string& id);
std::string jobs_json(const std::vector<SubmittedJob>& jobs);

}  // namespace dicemill

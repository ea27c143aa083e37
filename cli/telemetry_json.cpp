#include "cli/telemetry_json.hpp"

#include <chrono>
#include <nlohmann/json.hpp>

namespace dicemill {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const wire::WorkerStatus& worker) {
  Json devices = Json::array();
  double rate = 0;
  for (const auto& device : worker.devices) {
    rate += device.rate;
    devices.push_back({{"id", device.id},
                       {"name", device.name},
                       {"tags", device.tags},
                       {"threads", device.threads},
                       {"threads_lent", device.threads_lent},
                       {"state", device.state},
                       {"reason", text_or_null(device.reason)},
                       {"job", text_or_null(device.job)},
                       {"rate", device.rate},
                       {"items_done", device.items_done}});
  }
  return {{"name", worker.name},
          {"state", worker.state},
          {"reason", text_or_null(worker.reason)},
          {"dedicated", worker.dedicated},
          {"load", worker.load},
          {"foreign_load", worker.host.foreign_load},
          {"heartbeat_age", worker.heartbeat_age},
          {"rate", rate},
          {"devices", devices}};
}

Json describe(const wire::JobStatus& job) {
  return {{"id", job.id},
          {"name", job.name},
          {"state", job.state},
          {"reason", text_or_null(job.reason)},
          {"seconds", job.seconds},
          {"items_done", job.items_done},
          {"items_left", job.items_left},
          {"items_repeated", job.items_repeated},
          {"devices", job.devices},
          {"rate", job.rate}};
}

Json with_farm(Json json, const wire::Snapshot& snapshot) {
  json["version"] = snapshot.version;
  json["workers"] = Json::array();
  json["jobs"] = Json::array();
  for (const auto& worker : snapshot.workers) json["workers"].push_back(describe(worker));
  for (const auto& job : snapshot.jobs) json["jobs"].push_back(describe(job));
  return json;
}

Json published(std::string_view topic, std::uint64_t sequence) {
  const std::chrono::duration<double> time = std::chrono::system_clock::now().time_since_epoch();
  return {{"topic", topic}, {"sequence", sequence}, {"time", time.count()}};
}

// Names come from other people, and need not even be UTF-8.
std::string line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

std::string status_json(const wire::Snapshot& snapshot) {
  return line(with_farm({{"format", 1}}, snapshot));
}

std::string watch_json(const wire::Snapshot& snapshot) {
  return line(with_farm(published(wire::snapshot_topic, snapshot.sequence), snapshot));
}

std::string watch_json(const wire::Happening& happening) {
  Json json = published(wire::happening_topic, happening.sequence);
  json["event"] = happening.event;
  json["name"] = happening.name;
  json["detail"] = happening.detail;
  return line(json);
}

}  // namespace dicemill

#include "cli/output/telemetry_json.hpp"

#include <nlohmann/json.hpp>

namespace dicemill {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Of a HostLoad or a HostInfo.
Json describe_host(const auto& host) {
  return {{"address", text_or_null(host.address)},
          {"cores", host.cores},
          {"cpus", host.cpus},
          {"own_load", host.own_load},
          {"foreign_load", host.foreign_load},
          {"memory_total", host.memory_total},
          {"memory_available", host.memory_available}};
}

Json describe(const wire::WorkerStatus& worker) {
  Json devices = Json::array();
  for (const auto& device : worker.devices) {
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
  Json json = {{"name", worker.name},
               {"state", worker.state},
               {"reason", text_or_null(worker.reason)},
               {"dedicated", worker.dedicated},
               {"load", worker.load},
               {"heartbeat_age", worker.heartbeat_age},
               {"rate", worker.rate},
               {"machine", text_or_null(worker.machine)},
               {"version", worker.version}};
  json.update(describe_host(worker.host));
  json["devices"] = std::move(devices);
  return json;
}

Json describe_estimates(const auto& figures) {
  Json estimates = Json::array();
  for (const auto& [name, value, error] : figures) {
    estimates.push_back({{"name", name}, {"value", value}, {"error", error}});
  }
  return estimates;
}

Json describe(const wire::ServiceStatus& sampler) {
  if (sampler.version.empty()) return {};
  return {{"version", sampler.version},           {"waiting", sampler.waiting},
          {"running", sampler.running},           {"unfetched", sampler.unfetched},
          {"bytes_needed", sampler.bytes_needed}, {"bytes_allowed", sampler.bytes_allowed}};
}

Json describe(const wire::JobStatus& job) {
  const wire::JobOutlook& outlook = job.outlook;
  return {{"id", job.id},
          {"name", job.name},
          {"state", job.state},
          {"reason", text_or_null(job.reason)},
          {"seconds", job.seconds},
          {"items_done", job.items_done},
          {"items_left", job.items_left},
          {"items_repeated", job.items_repeated},
          {"devices", job.devices},
          {"rate", job.rate},
          {"fraction", outlook.foreseen ? Json(outlook.fraction) : Json()},
          {"seconds_left", outlook.foreseen ? Json(outlook.seconds_left) : Json()},
          {"summary", text_or_null(outlook.summary)},
          {"estimates", describe_estimates(outlook.estimates)},
          {"person", text_or_null(job.person)},
          {"version", job.version},
          {"submitted_as", text_or_null(job.kept_job)}};
}

Json with_farm(Json json, const wire::Snapshot& snapshot) {
  json["version"] = snapshot.version;
  json["workers"] = Json::array();
  json["jobs"] = Json::array();
  for (const auto& worker : snapshot.workers) json["workers"].push_back(describe(worker));
  for (const auto& job : snapshot.jobs) json["jobs"].push_back(describe(job));
  json["sampler"] = describe(snapshot.sampler);
  return json;
}

Json published(std::string_view topic, const auto& message) {
  return {{"topic", topic}, {"sequence", message.sequence}, {"time", message.time}};
}

Json describe(const wire::Event& happening) {
  Json json = published(wire::happening_topic, happening);
  json["event"] = happening.event;
  json["name"] = happening.name;
  json["detail"] = happening.detail;
  return json;
}

// Names come from other people, and need not even be UTF-8.
std::string line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

std::string status_json(const wire::Snapshot& snapshot) {
  return line(with_farm({{"format", 1}}, snapshot));
}

std::string hosts_json(const std::vector<HostInfo>& machines) {
  Json hosts = Json::array();
  for (const HostInfo& machine : machines) {
    Json json = {{"name", machine.name},      {"workers", machine.workers},
                 {"state", machine.state},    {"reason", text_or_null(machine.reason)},
                 {"idle", machine.is_idle()}, {"free_slots", machine.free_slots}};
    json.update(describe_host(machine));
    hosts.push_back(std::move(json));
  }
  return line({{"format", 1}, {"hosts", hosts}});
}

std::string submitted_json(const std::string& id) { return line({{"format", 1}, {"id", id}}); }

std::string jobs_json(const std::vector<SubmittedJob>& jobs) {
  Json list = Json::array();
  for (const SubmittedJob& job : jobs) {
    list.push_back({{"id", job.id},
                    {"name", job.name},
                    {"person", job.person},
                    {"state", job.state},
                    {"reason", text_or_null(job.reason)},
                    {"status", text_or_null(job.status)},
                    {"submitted", job.submitted},
                    {"fetched", job.is_fetched},
                    {"seconds_left", job.seconds_left ? Json(*job.seconds_left) : Json()},
                    {"summary", text_or_null(job.summary)},
                    {"estimates", describe_estimates(job.estimates)}});
  }
  return line({{"format", 1}, {"jobs", list}});
}

std::string watch_json(const wire::Snapshot& snapshot) {
  Json json = with_farm(published(wire::snapshot_topic, snapshot), snapshot);
  json["events"] = Json::array();
  for (const auto& happening : snapshot.events) json["events"].push_back(describe(happening));
  return line(json);
}

std::string watch_json(const wire::Event& happening) { return line(describe(happening)); }

}  // namespace dicemill

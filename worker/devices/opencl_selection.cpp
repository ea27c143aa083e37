#include "worker/devices/opencl_selection.hpp"

#include <utility>

#include "common/base/error.hpp"

namespace dicemill {

OpenclSelection::OpenclSelection(fs::path program, std::string choice, Confinement confinement,
                                 Duration first_retry)
    : program_(std::move(program)),
      choice_(std::move(choice)),
      confinement_(std::move(confinement)),
      search_(program_),
      retry_after_(first_retry) {}

std::optional<std::vector<Device>> OpenclSelection::poll() {
  if (search_) {
    if (!search_->is_over()) return std::nullopt;
    found_ = search_->finish();
    search_.reset();
  } else if (Clock::now() >= retry_at_) {
    retry_failed();
  } else if (trials_.empty()) {
    return std::nullopt;
  }
  take_results();
  // If the last GPU has just failed, this may choose a device that has yet to be tried.
  const std::vector<Device> chosen = choose_opencl_devices(found_, choice_);
  for (std::size_t place = 0; place < chosen.size() && confinement_.sandbox; ++place) {
    const Device& device = chosen[place];
    if (!device.left_out.empty() || passed_.contains(place)) continue;
    trials_.try_emplace(
        place, program_,
        ExecutorSettings{
            .device = device.id, .identity = device.identity, .confinement = confinement_});
  }
  if (!trials_.empty()) return std::nullopt;
  if (!failed_.empty()) retry_at_ = Clock::now() + std::exchange(retry_after_, 2 * retry_after_);
  return news_in(chosen);
}

void OpenclSelection::retry_failed() {
  for (const std::size_t place : std::exchange(failed_, {})) found_[place].left_out.clear();
  retry_at_ = TimePoint::max();
}

void OpenclSelection::take_results() {
  for (auto trial = trials_.begin(); trial != trials_.end();) {
    const auto result = trial->second.poll();
    if (result) {
      found_[trial->first].left_out = result->failure;
      (result->failure.empty() ? passed_ : failed_).insert(trial->first);
    }
    trial = result ? trials_.erase(trial) : std::next(trial);
  }
}

std::vector<Device> OpenclSelection::news_in(const std::vector<Device>& chosen) {
  std::vector<Device> news;
  for (std::size_t place = 0; place < chosen.size(); ++place) {
    const bool is_new = chosen[place].left_out.empty() && offered_.insert(place).second;
    if (is_new || !has_reported_) news.push_back(chosen[place]);
  }
  has_reported_ = true;
  return news;
}

void OpenclSelection::add_to(Waiting& waiting) const {
  if (search_) search_->add_to(waiting);
  for (const auto& [place, trial] : trials_) trial.add_to(waiting);
  waiting.until(retry_at_);
}

std::vector<Device> OpenclSelection::finish(int stop) {
  while (!is_readable(stop)) {
    if (auto devices = poll()) return std::move(*devices);
    Waiting waiting;
    add_to(waiting);
    waiting.on_readable(stop);
    waiting.wait();
  }
  throw Error("stopped while looking for OpenCL devices");
}

}  // namespace dicemill

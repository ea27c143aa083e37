#include "worker/owner/input_sensor.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "common/base/error.hpp"
#include "worker/owner/system_files.hpp"

namespace dicemill {

std::vector<IdleQuestion> desktop_questions() {
  const bool has_wayland = std::getenv("WAYLAND_DISPLAY") != nullptr;
  const bool has_x = std::getenv("DISPLAY") != nullptr;
  std::vector<IdleQuestion> questions;
  if (has_wayland || has_x) {
    questions.push_back({"busctl", "--user", "--auto-start=no", "call",
                         "org.gnome.Mutter.IdleMonitor", "/org/gnome/Mutter/IdleMonitor/Core",
                         "org.gnome.Mutter.IdleMonitor", "GetIdletime"});
  }
  // Under Wayland, X sees only its own windows; over ssh, another machine's keyboard.
  if (has_x && !has_wayland && std::getenv("SSH_CONNECTION") == nullptr) {
    questions.push_back({"xprintidle"});
  }
  return questions;
}

InputSensor::InputSensor(const fs::path& root, std::vector<IdleQuestion> questions)
    : folder_(root / "dev/input/by-path"), questions_(std::move(questions)) {}

std::optional<TimePoint> InputSensor::last_use(TimePoint now, Duration rest) {
  read_devices(now);
  if (asking_) {
    take_answer(now);
  } else if (devices_.empty() && now >= next_round_ && (!asked_ || now >= *asked_ + rest)) {
    ask(now);
  }
  return last_use_;
}

std::string InputSensor::source() const {
  return devices_.empty() ? answered_by_ : folder_.parent_path().string();
}

// We only need to know that there was input, so the events are discarded unread.
void InputSensor::read_devices(TimePoint now) {
  if (now >= next_listing_) {
    next_listing_ = now + std::chrono::seconds(10);
    for (const fs::path& file : peek_folder(folder_)) {
      const std::string name = file.filename();
      const bool fits = name.ends_with("-event-kbd") || name.ends_with("-event-mouse");
      if (!fits || devices_.contains(file)) continue;
      Descriptor device(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      if (device) devices_.emplace(file, std::move(device));
    }
  }
  std::array<char, 32768> events;
  for (auto next = devices_.begin(); next != devices_.end();) {
    const ssize_t count = read(next->second.get(), events.data(), events.size());
    if (count > 0) last_use_ = now;
    const bool is_unplugged = count < 0 && errno != EAGAIN;
    next = is_unplugged ? devices_.erase(next) : std::next(next);
  }
}

void InputSensor::ask(TimePoint now) {
  if (questions_.empty()) return;
  asked_ = now;
  try {
    asking_ = std::make_unique<Asking>(questions_[question_]);
  } catch (const Error&) {
    give_up_question(now);
  }
}

void InputSensor::take_answer(TimePoint now) {
  const TimePoint asked = asked_.value_or(now);
  const auto exit = asking_->child.poll();
  if (!exit && now < asked + std::chrono::seconds(5)) return;
  const std::string answer = asking_->answer.text();
  asking_.reset();
  std::uint32_t milliseconds = 0;
  std::istringstream last_word(answer.substr(answer.rfind(' ') + 1));
  if (!exit || !exit->succeeded() || !(last_word >> milliseconds)) return give_up_question(now);
  answered_by_ = questions_[question_].front();
  last_use_ = asked - std::chrono::milliseconds(milliseconds);
}

// The next command is tried at once. When all have failed, we start over after a while.
void InputSensor::give_up_question(TimePoint now) {
  asked_.reset();
  question_ = (question_ + 1) % questions_.size();
  if (question_ == 0) next_round_ = now + std::chrono::minutes(5);
}

}  // namespace dicemill

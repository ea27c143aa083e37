#include "common/client/farm_access.hpp"

#include <cstdlib>

namespace dicemill {

std::string named_token_text(const std::optional<std::string>& option) {
  constexpr std::size_t largest_file = 1U << 20U;
  const char* inherited = std::getenv("DICEMILL_FARM");
  std::string text = option.value_or(inherited != nullptr ? inherited : "");
  if (!text.starts_with('@')) return text;
  std::string content = read_file(text.substr(1), largest_file);
  parse_token(content);  // an empty file must not pass for no farm
  return content;
}

std::optional<Token> named_farm(const std::optional<std::string>& option) {
  const std::string text = named_token_text(option);
  if (text.empty()) return std::nullopt;
  return parse_token(text);
}

std::shared_ptr<PrivateFarm> FarmAccess::private_farm(const std::string& device) {
  const std::lock_guard lock(mutex);
  std::shared_ptr<PrivateFarm>& farm = started[device];
  try {
    if (farm) farm->check_alive();
  } catch (const Error&) {
    farm.reset();  // the jobs that it had were told, and this one can have a new farm
  }
  if (!farm) {
    farm = std::make_shared<PrivateFarm>(DeviceOptions{devices.threads, device, devices.cpu_level},
                                         program);
  }
  return farm;
}

}  // namespace dicemill

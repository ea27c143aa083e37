#include "tests/faults/odd_messages.hpp"

#include <limits>
#include <utility>

#include "common/protocol/codec.hpp"
#include "common/protocol/schema.hpp"

namespace dicemill {
namespace {

template <std::size_t... index>
std::vector<wire::Message> every_type(std::index_sequence<index...> /*indices*/) {
  return {wire::Message(std::in_place_index<index>)...};
}

}  // namespace

// Walks the schema as the codec does, so that a new message or field is covered from its first day.
class OddMessages::Filler {
 public:
  explicit Filler(OddMessages& odd) : odd_(odd) {}

  Filler& operator()(std::string_view /*key*/, auto& value) {
    set(value);
    return *this;
  }
  Filler& operator()(std::string_view key, std::uint64_t& value) {
    set(value);
    const auto heard = odd_.heard_.find(key);
    if (heard != odd_.heard_.end() && odd_.roll(8) > 0) value = heard->second - odd_.roll(3) / 2;
    return *this;
  }
  Filler& blob(std::string_view key, std::string& value) { return (*this)(key, value); }
  Filler& blobs(std::string_view key, auto& values) { return (*this)(key, values); }
  Filler& name(std::string_view key, std::string& value) { return (*this)(key, value); }
  Filler& real(std::string_view key, double& value) { return (*this)(key, value); }
  Filler& optional() { return *this; }
  Filler& path(std::string_view /*key*/, std::string& value) {
    value = odd_.pick<std::string>({"data", "data/below", "model.so", "\n"});
    return *this;
  }
  Filler& hash(std::string_view /*key*/, std::string& value) {
    value.assign(64, "01f"[odd_.roll(3)]);
    return *this;
  }

 private:
  void set(bool& value) { value = odd_.roll(2) == 1; }
  void set(std::uint64_t& value) {
    value = odd_.roll(3);
    if (odd_.roll(2) == 1) value = (std::uint64_t{1} << odd_.roll(64)) + value - 1;
    if (odd_.roll(16) == 15) value = ~std::uint64_t{0} - odd_.roll(2);
  }
  void set(double& value) {
    using Limits = std::numeric_limits<double>;
    value = odd_.pick<double>({0.1, 0, 1e-9, 30, 1e19, Limits::denorm_min(), Limits::max()});
  }
  void set(Role& value) { value = all_roles.at(odd_.roll(all_roles.size())); }
  void set(Range& value) {
    set(value.begin);
    set(value.end);
    if (value.begin > value.end) std::swap(value.begin, value.end);
    if (value.begin == value.end) value = {0, 1};
  }
  void set(std::string& value) { value = odd_.roll(4) < 3 ? "cpu" : odd_.pick(odd_.words_); }
  template <typename Element>
  void set(std::vector<Element>& values) {
    values.resize(odd_.roll(3));
    for (Element& value : values) set(value);
  }
  template <typename Body>
  void set(Body& body) {
    wire::fields(*this, body);
  }

  OddMessages& odd_;
};

wire::Message OddMessages::fill(wire::Message message) {
  Filler filler(*this);
  std::visit([&](auto& body) { wire::fields(filler, body); }, message);
  return message;
}

wire::Message OddMessages::any() {
  static const auto types =
      every_type(std::make_index_sequence<std::variant_size_v<wire::Message>>());
  return fill(pick(types));
}

wire::Message OddMessages::from(Role role) {
  if (role == Role::watch || roll(32) == 31) return any();
  if (role == Role::submit) {
    return one_of<wire::OpenJob, wire::AddVariant, wire::Submit, wire::AddVariant, wire::Submit,
                  wire::ResultsTaken, wire::CloseJob, wire::Distrust, wire::Steer,
                  wire::JobProgress, wire::HaltJob, wire::CloseBatch>();
  }
  return one_of<wire::AddDevice, wire::JobLoaded, wire::LeaseDone, wire::JobLoaded, wire::LeaseDone,
                wire::LeaseReturned, wire::LeaseCrashed, wire::JobRefused, wire::Availability,
                wire::Usage, wire::Heartbeat, wire::HostLoad, wire::Claims, wire::LeaseShortened,
                wire::KeptJobs>();
}

std::string OddMessages::damage(const wire::Message& message) {
  std::string bytes = wire::encode(message);
  if (roll(4) == 0) return bytes.substr(0, roll(256) % bytes.size());
  for (std::size_t changes = 1 + roll(3); changes > 0; --changes) {
    const std::size_t place = roll(256) % bytes.size();
    bytes[place] = static_cast<char>(roll(256));
  }
  return bytes;
}

void OddMessages::hear(const wire::Message& message) {
  std::visit(
      [this](const auto& body) {
        if constexpr (requires { body.job; }) heard_["job"] = body.job;
        if constexpr (requires { body.batch; }) heard_["batch"] = body.batch;
        if constexpr (requires { body.lease; }) heard_["lease"] = body.lease;
        if constexpr (requires { body.serial; }) heard_["serial"] = body.serial;
      },
      message);
}

void OddMessages::allow_words(const std::vector<std::string>& words) {
  words_.insert(words_.end(), words.begin(), words.end());
}

}  // namespace dicemill

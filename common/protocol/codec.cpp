#include "common/protocol/codec.hpp"

#include <algorithm>
#include <cmath>
#include <msgpack.hpp>
#include <utility>

#include "common/protocol/compression.hpp"
#include "common/protocol/schema.hpp"

namespace dicemill::wire {
namespace {

constexpr std::size_t longest_text = 65536;
constexpr std::size_t most_elements = std::size_t{1} << 21U;
constexpr std::size_t most_tags = 256;
constexpr std::size_t most_files = 16384;
constexpr std::size_t most_fields = 64;
constexpr std::size_t deepest_nesting = 12;

struct StringSink {
  void write(const char* data, std::size_t size) { bytes.append(data, size); }
  std::string bytes;
};

// A map's size comes before its entries.
struct Counter {
  Counter& operator()(std::string_view /*key*/, const auto& /*value*/) {
    ++count;
    return *this;
  }
  Counter& blob(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Counter& blobs(std::string_view key, const auto& values) { return (*this)(key, values); }
  Counter& name(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Counter& path(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Counter& hash(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Counter& real(std::string_view key, double value) { return (*this)(key, value); }
  Counter& optional() { return *this; }
  std::uint32_t count = 0;
};

class Writer {
 public:
  template <typename Body>
  std::string write(const Body& body) && {
    constexpr std::size_t room_for_most = 256;
    sink_.bytes.reserve(room_for_most);
    packer_.pack_array(4).pack(version).pack(heading<Body>.type).pack(heading<Body>.channel);
    put(body);
    return std::move(sink_.bytes);
  }

  Writer& operator()(std::string_view key, const auto& value) {
    packer_.pack(key);
    put(value);
    return *this;
  }
  Writer& blob(std::string_view key, const std::string& value) {
    constexpr std::size_t later_fields = 1024;  // so that they do not make a large string move
    sink_.bytes.reserve(sink_.bytes.size() + value.size() + later_fields);
    const auto size = static_cast<std::uint32_t>(value.size());
    packer_.pack(key).pack_bin(size).pack_bin_body(value.data(), size);
    return *this;
  }
  Writer& blobs(std::string_view key, const std::vector<std::string>& values) {
    constexpr std::size_t longest_header = 5;
    std::size_t room = sink_.bytes.size() + key.size() + 2 * longest_header;
    for (const std::string& value : values) room += longest_header + value.size();
    sink_.bytes.reserve(room);
    packer_.pack(key).pack_array(static_cast<std::uint32_t>(values.size()));
    for (const std::string& value : values) {
      const auto size = static_cast<std::uint32_t>(value.size());
      packer_.pack_bin(size).pack_bin_body(value.data(), size);
    }
    return *this;
  }
  Writer& name(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Writer& path(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Writer& hash(std::string_view key, const std::string& value) { return (*this)(key, value); }
  Writer& real(std::string_view key, double value) { return (*this)(key, value); }
  Writer& optional() { return *this; }

 private:
  void put(bool value) { packer_.pack(value); }
  void put(std::uint64_t value) { packer_.pack(value); }
  void put(double value) { packer_.pack(value); }
  void put(Role value) { packer_.pack(role_name(value)); }
  void put(Range value) { packer_.pack_array(2).pack(value.begin).pack(value.end); }
  void put(const std::string& value) {
    packer_.pack(std::string_view(value).substr(0, longest_text));
  }
  template <typename Element>
  void put(const std::vector<Element>& values) {
    packer_.pack_array(static_cast<std::uint32_t>(values.size()));
    for (const auto& value : values) put(value);
  }
  template <typename Body>
  void put(const Body& body) {
    auto& listed = const_cast<Body&>(body);  // only a Reader changes what `fields` lists
    Counter counter;
    fields(counter, listed);
    packer_.pack_map(counter.count);
    fields(*this, listed);
  }

  StringSink sink_;
  msgpack::packer<StringSink> packer_{sink_};
};

void require(bool holds, std::string_view what) {
  if (!holds) throw Malformed("bad {}", what);
}

// Fields that are not listed are passed over, so that a version can add some.
class Reader {
 public:
  explicit Reader(const msgpack::object& map) : map_(map) {
    require(map.type == msgpack::type::MAP, "map");
  }

  Reader& operator()(std::string_view key, auto& value) {
    if (is_due(key)) get(find(key), value);
    return *this;
  }
  Reader& optional() {
    is_optional_ = true;
    return *this;
  }
  Reader& blob(std::string_view key, std::string& value) {
    if (is_due(key)) value = text(find(key), largest_blob);
    return *this;
  }
  Reader& blobs(std::string_view key, std::vector<std::string>& values) {
    const msgpack::object& list = find(key);
    require(list.type == msgpack::type::ARRAY, "list");
    values.reserve(list.via.array.size);
    for (const auto& element : list.via.array) values.emplace_back(text(element, largest_blob));
    return *this;
  }
  Reader& name(std::string_view key, std::string& value) {
    if (is_due(key)) value = text(find(key), longest_name);
    return *this;
  }
  Reader& path(std::string_view key, std::string& value) {
    get(find(key), value);
    require(is_safe_name(value), "file name");
    return *this;
  }
  Reader& hash(std::string_view key, std::string& value) {
    get(find(key), value);
    require(value.size() == 64 && value.find_first_not_of("0123456789abcdef") == std::string::npos,
            "hash");
    return *this;
  }
  /// Other numbers may not be negative.
  Reader& real(std::string_view key, double& value) {
    find(key).convert(value);
    require(std::isfinite(value), "number");
    return *this;
  }

 private:
  [[nodiscard]] const msgpack::object* look_up(std::string_view key) const {
    for (const auto& entry : map_.via.map) {
      if (entry.key.as<std::string_view>() == key) return &entry.val;
    }
    return nullptr;
  }
  [[nodiscard]] bool is_due(std::string_view key) const {
    return !is_optional_ || look_up(key) != nullptr;
  }
  [[nodiscard]] const msgpack::object& find(std::string_view key) const {
    const msgpack::object* value = look_up(key);
    if (value == nullptr) throw Malformed("no field '{}'", key);
    return *value;
  }

  static std::string_view text(const msgpack::object& object, std::size_t limit) {
    const auto value = object.as<std::string_view>();
    require(value.size() <= limit, "length");
    return value;
  }
  static void get(const msgpack::object& object, bool& value) { object.convert(value); }
  static void get(const msgpack::object& object, std::uint64_t& value) { object.convert(value); }
  static void get(const msgpack::object& object, double& value) {
    object.convert(value);
    require(std::isfinite(value) && value >= 0, "number");
  }
  static void get(const msgpack::object& object, Role& value) {
    const auto role = find_role(text(object, longest_name));
    if (!role) throw Malformed("bad role");
    value = *role;
  }
  static void get(const msgpack::object& object, Range& value) {
    require(object.type == msgpack::type::ARRAY && object.via.array.size == 2, "range");
    object.via.array.ptr[0].convert(value.begin);
    object.via.array.ptr[1].convert(value.end);
    require(value.begin < value.end, "range");
  }
  static void get(const msgpack::object& object, std::string& value) {
    value = text(object, longest_text);
  }
  template <typename Element>
  static void get(const msgpack::object& object, std::vector<Element>& values) {
    require(object.type == msgpack::type::ARRAY, "list");
    for (const auto& element : object.via.array) get(element, values.emplace_back());
  }
  template <typename Body>
  static void get(const msgpack::object& object, Body& body) {
    Reader reader(object);
    fields(reader, body);
  }

  const msgpack::object& map_;
  bool is_optional_ = false;
};

template <std::size_t index = 0>
void read_body(std::string_view type, Reader& reader, Message& message) {
  if constexpr (index == std::variant_size_v<Message>) {
    throw Malformed("unknown type");
  } else if (heading<std::variant_alternative_t<index, Message>>.type == type) {
    fields(reader, message.emplace<index>());
  } else {
    read_body<index + 1>(type, reader, message);
  }
}

// The library allocates for the count that a list claims before it has seen one element, and an
// element of one byte takes some fifty in memory. So all the counts are added up first.
struct Census : msgpack::null_visitor {
  bool start_array(std::uint32_t size) { return claim(size); }
  bool start_map(std::uint32_t size) { return claim(2 * std::size_t{size}); }
  bool end_array() { return --depth, true; }
  bool end_map() { return --depth, true; }
  bool claim(std::size_t count) {
    require(count <= left && ++depth <= deepest_nesting, "count of elements");
    left -= count;
    return true;
  }
  std::size_t left = 0;
  std::size_t depth = 0;
};

// The broker repeats tags to others, and walks through both lists for each device.
void check_counts(const Message& message) {
  const auto check_tags = [](const std::vector<std::string>& tags) {
    if (tags.size() > most_tags) throw Malformed("more than {} tags", most_tags);
    for (const std::string& tag : tags) require(tag.size() <= longest_name, "length of a tag");
  };
  if (const auto* device = std::get_if<AddDevice>(&message)) check_tags(device->tags);
  if (const auto* variant = std::get_if<AddVariant>(&message)) {
    check_tags(variant->needs);
    if (variant->files.size() > most_files) throw Malformed("more than {} files", most_files);
  }
  if (const auto* call = std::get_if<Call>(&message); call && call->files.size() > most_files)
    throw Malformed("more than {} files", most_files);
  if (const auto* progress = std::get_if<JobProgress>(&message)) {
    require(progress->outlook.estimates.size() <= JobOutlook::most_estimates, "count of estimates");
  }
}

Message unpack(std::string_view bytes) {
  Census census;
  census.left = std::min(bytes.size(), most_elements);
  require(msgpack::parse(bytes.data(), bytes.size(), census), "MessagePack");
  const msgpack::unpack_limit limits(most_elements, most_fields, bytes.size(), bytes.size(), 0);
  const auto point_into_bytes = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  std::size_t used = 0;
  const auto handle =
      msgpack::unpack(bytes.data(), bytes.size(), used, point_into_bytes, nullptr, limits);
  require(handle->type == msgpack::type::ARRAY && handle->via.array.size > 0, "envelope");
  const msgpack::object_array& envelope = handle->via.array;
  if (const auto theirs = envelope.ptr[0].as<std::uint64_t>(); theirs != version) {
    throw OtherVersion(theirs);
  }
  require(used == bytes.size() && envelope.size == 4 && envelope.ptr[2].type == msgpack::type::STR,
          "envelope");
  Reader reader(envelope.ptr[3]);
  Message message;
  read_body(envelope.ptr[1].as<std::string_view>(), reader, message);
  check_counts(message);
  return message;
}

}  // namespace

std::string encode(const Message& message) {
  return std::visit([](const auto& body) { return Writer().write(body); }, message);
}

Message decode(std::string_view bytes) {
  try {
    return unpack(bytes);
  } catch (const Malformed&) {
    throw;
  } catch (const std::bad_cast&) {
    throw Malformed("a field of the wrong type");
  } catch (const std::exception& error) {
    throw Malformed("not MessagePack within our limits ({})", error.what());
  }
}

std::string_view type_name(const Message& message) {
  return std::visit([]<typename Body>(const Body&) { return heading<Body>.type; }, message);
}

std::string_view channel_name(const Message& message) {
  return std::visit([]<typename Body>(const Body&) { return heading<Body>.channel; }, message);
}

bool is_safe_name(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) return false;
  while (true) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (part.empty() || part == "." || part == ".." || part.size() > longest_name) return false;
    if (part.size() == name.size()) return true;
    name.remove_prefix(part.size() + 1);
  }
}

bool send_in_frames(const Message& message, const std::function<bool(std::string_view)>& send) {
  const std::string whole = encode(message);
  if (whole.size() <= largest_frame) return send(whole);
  for (std::size_t at = 0; at < whole.size(); at += chunk_size) {
    const bool last = at + chunk_size >= whole.size();
    if (!send(encode(Part{whole.substr(at, chunk_size), last}))) return false;
  }
  return true;
}

std::optional<Message> Assembler::add(const Part& part) {
  const std::string plain = part.compressed ? decompress(part.bytes) : "";
  const std::string& more = part.compressed ? plain : part.bytes;
  std::string& bytes = streams_[part.stream];
  size_ += more.size();
  require(bytes.size() + more.size() <= largest_message && size_ <= largest_unfinished, "length");
  require(streams_.size() <= most_unfinished + 1, "count of streams");  // and stream 0
  bytes += more;
  if (!part.last && !part.abandoned) return std::nullopt;
  const std::string whole = std::move(bytes);
  streams_.erase(part.stream);
  size_ -= whole.size();
  if (part.abandoned) return std::nullopt;
  return decode(whole);
}

}  // namespace dicemill::wire

#include "common/protocol/codec.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <set>

namespace dicemill::wire {
namespace {

using namespace std::string_literals;

const std::string some_hash(64, 'a');

std::vector<Message> examples() {
  const DeviceStatus device{"cpu", "Zen", {"cpu"}, 8, "working", "slab", 1e8, 5};
  return {Hello{Role::worker, UINT64_MAX, "ada", true},
          AddVariant{1, {"cpu"}, {{"dir/code", some_hash, 3}}},
          Submit{1, 2, "\0\xff"s, 5'000'000'000, 64, {{0, 4}, {8, 9}}},
          Result{1, 2, {4, 8}, "\x80\0"s, "ada", "cpu", 2.0},
          Pool{{{"cpu", "x86-64-v2"}, {}}},
          FileChunk{1, some_hash, 0, "bytes"},
          Snapshot{7, "0.1", {{"ada", "working", true, 0.5, 0.1, {device}}}, {{1, "slab"}}}};
}

TEST_CASE("a message reads back as it was written") {
  for (const Message& message : examples()) {
    CAPTURE(type_name(message));
    CHECK(encode(decode(encode(message))) == encode(message));
  }
  const auto batch = std::get<Submit>(decode(encode(examples()[2])));
  CHECK(batch.items == 5'000'000'000);
  CHECK(batch.payload == "\0\xff"s);
}

TEST_CASE("each type has a name of its own") {
  constexpr std::size_t count = std::variant_size_v<Message>;
  const auto names = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::set<std::string_view>{"", type_name(Message(std::in_place_index<index>))...};
  }
  (std::make_index_sequence<count>());
  CHECK(names.size() == count + 1);
}

TEST_CASE("the envelope names the version, the type and the channel") {
  CHECK(encode(CloseJob{5}) ==
        "\x94\x02\xa9"
        "close_job\xa5tasks\x81\xa3job\x05");
}

TEST_CASE("an unknown field is passed over, and a missing one is not") {
  const std::string start =
      "\x94\x02\xa9"
      "close_job\xa5tasks";
  CHECK(std::get<CloseJob>(decode(start + "\x82\xa3new\xc0\xa3job\x05")).job == 5);
  CHECK_THROWS_WITH_AS(decode(start + "\x80"), "no field 'job'", Malformed);
  CHECK_THROWS_AS(decode(start + "\x81\xa3job\xff"), Malformed);  // -1
  CHECK_THROWS_AS(decode(start + "\x81\xa3job\xa1x"), Malformed);
  CHECK_THROWS_AS(decode(start + "\x81\xa3job\x05\x05"), Malformed);
}

TEST_CASE("another version is told from nonsense") {
  CHECK_THROWS_AS(decode("\x92\x63\xc0"), OtherVersion);
}

TEST_CASE("claims of size and depth cost nothing") {
  for (const std::string& bytes : {""s, "\xdd\xff\xff\xff\xff"s, "\xdf\xff\xff\xff\xff"s,
                                   "\xdb\xff\xff\xff\xff"s, std::string(400'000, '\x91')}) {
    CHECK_THROWS_AS(decode(bytes), Malformed);
  }
}

TEST_CASE("many short lists count as much as one long one") {
  const std::string list = "\xdc\xff\xff" + std::string(0xffff, '\xa0');
  std::string bytes =
      "\x94\x02\xa4pool\xa0\x81\xab"
      "device_tags\xdc\x00\x40"s;
  for (int count = 0; count < 0x40; ++count) bytes += list;
  CHECK_THROWS_WITH_AS(decode(bytes), "bad count of elements", Malformed);
}

TEST_CASE("values that could do harm are refused") {
  const std::vector<Message> harmful = {Lease{1, 1, 1, "cpu", {5, 5}},
                                        LeaseDone{1, 1, "cpu", "", NAN},
                                        LeaseDone{1, 1, "cpu", "", -1},
                                        FileWanted{1, "../" + some_hash.substr(3)},
                                        LoadJob{1, "cpu", {{"../code", some_hash}}},
                                        OpenJob{1, std::string(longest_name + 1, 'x')}};
  for (const Message& message : harmful) CHECK_THROWS_AS(decode(encode(message)), Malformed);
  for (const std::string& name : {""s, "/a"s, "a/"s, "a/../../b"s, "./a"s, "a//b"s, "a\0b"s}) {
    CHECK_FALSE(is_safe_name(name));
  }
  CHECK(is_safe_name("geometry/..mesh.1"));
}

TEST_CASE("damaged messages are read or refused, and nothing else") {
  std::mt19937 random(1);
  for (const Message& message : examples()) {
    const std::string good = encode(message);
    for (std::size_t size = 0; size < good.size(); ++size) {
      CHECK_THROWS_AS(decode(good.substr(0, size)), Malformed);
    }
    for (int turn = 0; turn < 2000; ++turn) {
      std::string bytes = good;
      for (int change = 0; change <= turn % 3; ++change) {
        bytes[random() % bytes.size()] = static_cast<char>(random());
      }
      try {
        decode(bytes);
      } catch (const Malformed&) {
      }
    }
  }
}

TEST_CASE("a large message travels in parts that each fit a frame") {
  const std::string payload(5 * chunk_size + 1, 'p');
  Assembler assembler;
  std::vector<Message> whole;
  send_in_frames(OpenBatch{1, 2, payload}, [&](std::string_view frame) {
    CHECK(frame.size() <= largest_frame);
    if (auto message = assembler.add(std::get<Part>(decode(frame)))) whole.push_back(*message);
    return true;
  });
  REQUIRE(whole.size() == 1);
  CHECK((std::get<OpenBatch>(whole[0]).payload == payload));
}

}  // namespace
}  // namespace dicemill::wire

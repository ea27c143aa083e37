#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "common/base/os/descriptor.hpp"
#include "common/base/os/files.hpp"

namespace dicemill {

/// Holds a map's records for as long as they are needed. They are appended to numbered files
/// (segments), so that a record costs one write, and a segment is removed with its last record.
/// After a kill or a failed write, each record is there whole or not at all.
class Spool {
 public:
  /// The numbers are stored.
  enum class Kind : std::uint8_t { result = 1, output_mark = 2, batch = 3, job_keys = 4 };
  using Key = std::pair<Kind, std::uint64_t>;

  /// One that ends with this process. It keeps 16 MiB in memory, and the rest in $TMPDIR.
  Spool() = default;
  /// One that lasts, with the records that the folder has. The caller keeps other processes out.
  explicit Spool(fs::path folder);
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  /// Removes the folder if no record is left.
  ~Spool();

  [[nodiscard]] bool lasts() const { return lasts_; }
  [[nodiscard]] bool empty() const { return records_.empty(); }
  [[nodiscard]] bool has(const Key& key) const { return records_.contains(key); }
  /// In rising order.
  [[nodiscard]] std::vector<std::uint64_t> numbers(Kind kind) const;
  std::string get(const Key& key);
  /// Replaces the key's record. One that `is_brief` goes to disk only if the spool lasts.
  void put(const Key& key, std::string bytes, bool is_brief = false);
  /// What `puts` puts is stored once it returns: all of it or none.
  void atomically(const std::function<void()>& puts);
  void erase(const Key& key);
  void clear();

 private:
  struct Record {
    /// 0: it is in `bytes`.
    std::uint64_t segment = 0;
    /// Of its header.
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string bytes = {};
  };

  using Group = std::vector<std::pair<Key, std::string>>;

  void load(std::uint64_t segment);
  void start_segment();
  void append(const Group& group);
  void keep(const Key& key, Record record);
  void release(const Record& record);
  void remove_if_unused(std::uint64_t segment);
  int descriptor_of(std::uint64_t segment);
  [[nodiscard]] fs::path path_of(std::uint64_t segment) const;
  [[noreturn]] void fail(std::string_view action, std::string_view cause) const;

  bool lasts_ = false;
  std::optional<TemporaryDirectory> temporary_;
  fs::path folder_;
  std::map<Key, Record> records_;
  /// While in `atomically`.
  std::optional<Group> group_;
  std::size_t bytes_in_memory_ = 0;
  std::map<std::uint64_t, std::size_t> records_in_segment_;
  /// The segment that is appended to, while `newest_file_` is open.
  std::uint64_t newest_ = 0;
  std::uint64_t newest_size_ = 0;
  Descriptor newest_file_;
  /// The other segment that was used last.
  std::uint64_t older_ = 0;
  Descriptor older_file_;
};

}  // namespace dicemill

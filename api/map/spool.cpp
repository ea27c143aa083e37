#include "api/map/spool.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

constexpr std::size_t spool_in_memory = 16U << 20U;
// Larger records have a segment to themselves. So no record keeps much else on the disk.
constexpr std::uint64_t largest_segment = 1U << 20U;
constexpr std::string_view segment_extension = ".records";

// Before each record's bytes.
struct RecordHeader {
  /// Overwritten with 0 when the record is erased, which needs no room on the disk.
  std::uint64_t kind = 0;
  std::uint64_t number = 0;
  std::uint64_t size = 0;
  /// Where the records end that were stored with it. It counts only if the file reaches so far.
  std::uint64_t group_end = 0;
};

bool read_exactly(int file, void* bytes, std::size_t size, std::uint64_t offset) {
  errno = EIO;  // if the file is too short
  return pread(file, bytes, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

Spool::Spool(fs::path folder) : lasts_(true), folder_(std::move(folder)) {
  if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) fail("create", std::strerror(errno));
  std::error_code error;
  std::set<std::uint64_t> segments;
  for (const auto& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    std::uint64_t segment = 0;
    std::from_chars(name.data(), name.data() + name.size(), segment);
    if (segment > 0 && entry.path() == path_of(segment)) segments.insert(segment);
  }
  if (error) fail("read", error.message());
  for (const std::uint64_t segment : segments) load(segment);
}

Spool::~Spool() {
  newest_file_ = Descriptor();
  if (records_in_segment_.contains(newest_)) remove_if_unused(newest_);
  if (lasts_) rmdir(folder_.c_str());
}

void Spool::load(std::uint64_t segment) {
  newest_ = segment;
  const std::uint64_t end = fs::file_size(path_of(segment));
  ++records_in_segment_[segment];  // so that it stays while we read
  RecordHeader header;
  for (std::uint64_t offset = 0; end - offset >= sizeof header;
       offset += sizeof header + header.size) {
    if (!read_exactly(descriptor_of(segment), &header, sizeof header, offset)) {
      fail("read", std::strerror(errno));
    }
    // Its writer was killed, or found no room.
    if (header.group_end > end || header.size > end - offset - sizeof header) break;
    if (header.kind == 0) continue;
    keep({static_cast<Kind>(header.kind), header.number}, {segment, offset, header.size});
  }
  --records_in_segment_[segment];
  remove_if_unused(segment);
}

std::vector<std::uint64_t> Spool::numbers(Kind kind) const {
  std::vector<std::uint64_t> found;
  for (const auto& [key, record] : records_) {
    if (key.first == kind) found.push_back(key.second);
  }
  return found;
}

std::string Spool::get(const Key& key) {
  const Record& record = records_.at(key);
  if (record.segment == 0) return record.bytes;
  std::string bytes(record.size, '\0');
  if (!read_exactly(descriptor_of(record.segment), bytes.data(), bytes.size(),
                    record.offset + sizeof(RecordHeader))) {
    fail("read", std::strerror(errno));
  }
  return bytes;
}

void Spool::put(const Key& key, std::string bytes, bool is_brief) {
  if (!lasts_ && (is_brief || bytes_in_memory_ + bytes.size() <= spool_in_memory)) {
    const std::size_t size = bytes.size();
    bytes_in_memory_ += size;
    keep(key, {.size = size, .bytes = std::move(bytes)});
    return;
  }
  Group alone;
  (group_ ? *group_ : alone).emplace_back(key, std::move(bytes));
  append(alone);
}

void Spool::atomically(const std::function<void()>& puts) {
  Group& group = group_.emplace();
  try {
    puts();
    append(group);
  } catch (...) {
    group_.reset();
    throw;
  }
  group_.reset();
}

void Spool::erase(const Key& key) {
  if (const auto entry = records_.extract(key)) release(entry.mapped());
}

void Spool::clear() {
  while (!records_.empty()) erase(records_.begin()->first);
}

void Spool::start_segment() {
  if (folder_.empty()) folder_ = temporary_.emplace().path();
  newest_file_ = Descriptor();
  if (records_in_segment_.contains(newest_)) remove_if_unused(newest_);
  newest_size_ = 0;
  newest_file_ =
      Descriptor(open(path_of(++newest_).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!newest_file_) fail("write to", std::strerror(errno));
  records_in_segment_[newest_] = 0;
}

void Spool::append(const Group& group) {
  if (group.empty()) return;
  std::uint64_t size = 0;
  for (const auto& [key, bytes] : group) size += sizeof(RecordHeader) + bytes.size();
  if (!newest_file_ || newest_size_ + size > largest_segment) start_segment();
  try {
    std::string buffer;
    for (const auto& [key, bytes] : group) {
      const RecordHeader header{static_cast<std::uint64_t>(key.first), key.second, bytes.size(),
                                newest_size_ + size};
      buffer.append(reinterpret_cast<const char*>(&header), sizeof header);
      if (bytes.size() < largest_segment) {
        buffer += bytes;
      } else {  // not worth a copy
        write_all(newest_file_.get(), std::exchange(buffer, {}));
        write_all(newest_file_.get(), bytes);
      }
    }
    write_all(newest_file_.get(), buffer);
  } catch (const Error& error) {
    newest_file_ = Descriptor();  // nothing may follow a torn record
    remove_if_unused(newest_);
    fail("add to", error.what());
  }
  for (const auto& [key, bytes] : group) {
    keep(key, {newest_, newest_size_, bytes.size()});
    newest_size_ += sizeof(RecordHeader) + bytes.size();
  }
  if (newest_size_ >= largest_segment) newest_file_ = Descriptor();
}

// The old record goes only once the new one is stored.
void Spool::keep(const Key& key, Record record) {
  if (record.segment != 0) ++records_in_segment_[record.segment];
  erase(key);
  records_.emplace(key, std::move(record));
}

void Spool::release(const Record& record) {
  if (record.segment == 0) {
    bytes_in_memory_ -= record.size;
    return;
  }
  constexpr std::uint64_t erased = 0;
  if (lasts_ && pwrite(descriptor_of(record.segment), &erased, sizeof erased,
                       static_cast<off_t>(record.offset)) < 0) {
    fail("write to", std::strerror(errno));
  }
  --records_in_segment_.at(record.segment);
  remove_if_unused(record.segment);
}

void Spool::remove_if_unused(std::uint64_t segment) {
  if (records_in_segment_[segment] > 0 || (segment == newest_ && newest_file_)) return;
  if (segment == older_) older_file_ = Descriptor();
  unlink(path_of(segment).c_str());
  records_in_segment_.erase(segment);
}

int Spool::descriptor_of(std::uint64_t segment) {
  if (segment == newest_ && newest_file_) return newest_file_.get();
  if (segment != older_ || !older_file_) {
    older_ = segment;
    older_file_ = Descriptor(open(path_of(segment).c_str(), O_RDWR | O_CLOEXEC));
    if (!older_file_) fail("read", std::strerror(errno));
  }
  return older_file_.get();
}

fs::path Spool::path_of(std::uint64_t segment) const {
  return folder_ / fmt::format("{}{}", segment, segment_extension);
}

void Spool::fail(std::string_view action, std::string_view cause) const {
  throw Error("cannot {} {}, where outputs wait for their turn: {}{}", action, folder_.string(),
              cause, lasts_ ? "" : "; set TMPDIR to a folder with more room");
}

}  // namespace dicemill

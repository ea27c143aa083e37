#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "common/base/range.hpp"

namespace dicemill {

/// What came of running a range.
struct Outcome {
  /// The same on every device. A model's own faults (NaN, a crash that was traced to its sample)
  /// are results too: only the sampler reads them.
  std::string result;
  /// The model may have damaged this process: hand the result on, then exit.
  bool spoiled = false;
  /// Only in a job whose items run once: so many at the range's end, but not all, were not begun.
  std::uint64_t items_left = 0;
  /// The part of its time that went on starting a program that stays for later ranges.
  double loading_seconds = 0;
};

/// A user's program failed on an item. The host may be at fault, so the farm tries it on others.
class ItemError : public Error {
 public:
  ItemError(std::uint64_t failed, const std::string& cause) : Error("{}", cause), item(failed) {}
  std::uint64_t item;
};

/// A range was given up, since it is no longer wanted. The runner is fit for the next.
class RangeCancelled : public std::exception {};

/// One job's model, loaded on one device. Lives in an executor process, which it may crash or end;
/// all calls come from one thread, which for a compiled model is the main one.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Sets the batch that later ranges refer to.
  virtual void set_batch(std::string_view payload) = 0;
  /// Sets the bytes that the submitter gave for each item of the next range, if it gave any.
  virtual void set_inputs(std::vector<std::string>&& /*inputs*/) {}

  /// May throw an ItemError or a RangeCancelled. Any other Error means that this device cannot do
  /// this job after all.
  virtual Outcome run(Range range) = 0;
};

/// A variant's files, by the names that the submitter gave them.
using VariantFiles = std::map<std::string, fs::path>;

/// Loads a variant on a device, which may take seconds. Throws an Error if the device cannot run
/// it.
std::unique_ptr<Runner> load_runner(const std::string& device_id, unsigned threads,
                                    const VariantFiles& files);

}  // namespace dicemill

#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/range.hpp"

namespace dicemill {

/// What came of running a range.
struct Outcome {
  /// The same on every device. A model's own faults (NaN, a crash that was traced to its sample)
  /// are results too: only the sampler reads them.
  std::string result;
  /// The model may have damaged this process: hand the result on, then exit.
  bool spoiled = false;
};

/// One job's model, loaded on one device. Lives in an executor process, which it may crash or end;
/// all calls come from that process's main thread.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Sets the batch that later ranges refer to.
  virtual void set_batch(std::string_view payload) = 0;

  /// Throws an Error if this device cannot do this job after all.
  virtual Outcome run(Range range) = 0;
};

/// A variant's files, by the names that the submitter gave them.
using VariantFiles = std::map<std::string, fs::path>;

/// Loads a variant on a device, which may take seconds. Throws an Error if the device cannot run
/// it.
std::unique_ptr<Runner> load_runner(const std::string& device_id, unsigned threads,
                                    const VariantFiles& files);

}  // namespace dicemill

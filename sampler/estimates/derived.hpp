#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "dicemill/job.hpp"
#include "dicemill/sampler.hpp"
#include "kernels/compiled_model.hpp"
#include "sampler/rounds/local_executor.hpp"

namespace dicemill {

/// A job's [derived] table, compiled as a small model that runs on this machine. Any thread may use
/// it.
class DerivedValues {
 public:
  /// Throws an InputError that names the line of a mistake. `program` is `dicemill`.
  DerivedValues(const Job& job, fs::path program);

  /// An estimate and its deviations for each derived value. `names` are those of the findings'
  /// outputs.
  [[nodiscard]] Findings estimate(const Findings& findings, const std::vector<std::string>& names,
                                  const std::vector<Parameter>& parameters) const;

 private:
  /// An output or a parameter that some expression names.
  struct Operand {
    std::string name;
    bool is_parameter = false;
  };

  std::string source_for(const Job& job);
  std::size_t operand_for(const std::string& name, bool is_parameter);
  /// Every derived value at each point, with NaN for what is not finite.
  [[nodiscard]] std::vector<double> evaluate(const std::vector<double>& points) const;

  std::vector<Operand> operands_;
  /// For each derived value, the operands that it rests on, directly or not.
  std::vector<std::vector<std::size_t>> uses_;
  Model model_;
  std::optional<CompiledModel> compiled_;
  VariantFiles files_;
  fs::path program_;
  mutable std::mutex mutex_;
  mutable std::optional<LocalExecutor> executor_;
};

}  // namespace dicemill

#include "dicemill/explain.hpp"

#include "kernels/compiled_model.hpp"
#include "sampler/job/job_file.hpp"

namespace dicemill {

Explanation explain(Job job, const std::string& cpu_level) {
  job = checked_job(std::move(job));
  if (!job.model.programs.empty()) {
    throw InputError("this job's model is a program, which runs as you built it; give a C model");
  }
  std::vector<double> parameters;
  parameters.reserve(job.model.parameters.size());
  for (const Parameter& parameter : job.model.parameters) parameters.push_back(parameter.value);
  return CompiledModel(job.model).explain(parameters, cpu_level);
}

}  // namespace dicemill

#include "sampler/methods/methods.hpp"

#include "sampler/custom/command_sampler.hpp"
#include "sampler/methods/adaptive.hpp"
#include "sampler/methods/map_trainer.hpp"
#include "sampler/methods/measurement.hpp"
#include "sampler/methods/mixture_trainer.hpp"
#include "sampler/methods/regions.hpp"

namespace dicemill {
namespace {

void measure(Session& session, Sequence sequence) {
  Measurement measurement(session, {.sequence = sequence});
  while (measurement.extend()) session.report(measurement.findings());
}

class BuiltIn final : public Sampler {
 public:
  explicit BuiltIn(std::string method) : method_(std::move(method)) {}

  [[nodiscard]] bool ends_by_itself() const override { return false; }

  void run(Session& session) override {
    const std::size_t axes = session.shape().axes;
    if (method_ == "plain") return measure(session, Sequence::random);
    if (axes == 0) {
      session.explain("plain", "the model has no x and no inputs, so there is nothing to steer");
      return measure(session, Sequence::random);
    }
    if (method_ == "auto" && session.model().samples_per_call > 0) {
      session.explain("regions", "a program chooses its own points, so only its boxes are steered");
      return sample_regions(session);
    }
    if (method_ == "sobol") return measure(session, Sequence::sobol);
    if (method_ == "regions") return sample_regions(session);

    MapTrainer map(axes);
    MixtureTrainer mixture(session.model());
    std::vector<Trainer*> trainers;
    if (method_ != "mixture") trainers.push_back(&map);
    if (method_ != "vegas") trainers.push_back(&mixture);
    sample_adaptively(session, trainers);
  }

 private:
  std::string method_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Job& job, const Log& tell) {
  if (job.command.empty()) return std::make_unique<BuiltIn>(job.method);
  return std::make_unique<CommandSampler>(job.command, job.folder, tell);
}

}  // namespace dicemill

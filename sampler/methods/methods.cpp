#include "sampler/methods/methods.hpp"

#include <algorithm>

#include "sampler/custom/command_sampler.hpp"
#include "sampler/methods/adaptive.hpp"
#include "sampler/methods/map_trainer.hpp"
#include "sampler/methods/mixture_trainer.hpp"
#include "sampler/methods/regions/regions.hpp"
#include "sampler/statistics/study.hpp"

namespace dicemill {
namespace {

class BuiltIn final : public Sampler {
 public:
  explicit BuiltIn(const Job& job) : method_(job.method), looks_(job.looks) {}

  [[nodiscard]] bool ends_by_itself() const override { return false; }

  void run(Session& session) override {
    const Model& model = session.model();
    if (!model.statistics.empty() || !model.log_outputs.empty())
      return run_study(session, looks_, std::bind_front(&BuiltIn::sample, this));
    Search search(session, looks_);
    sample(session, search);
  }

 private:
  void sample(Session& session, Search& search) const {
    const std::size_t axes = session.shape().axes;
    if (axes == 0 && method_ != "plain") {
      session.explain("plain", "the model has no x and no inputs, so there is nothing to steer");
    }
    const bool is_plain = axes == 0 || method_ == "plain";
    if (!is_plain && method_ == "auto" && session.model().samples_per_call > 0) {
      session.explain("regions", "a program chooses its own points, so only its boxes are steered");
      return sample_regions(session, search);
    }
    if (!is_plain && method_ == "regions") return sample_regions(session, search);

    if (is_plain) return sample_in_stages(session, search, {Sequence::random});
    MapTrainer map(search);
    MixtureTrainer mixture(search);
    const auto uses = [&](std::string_view name) { return method_ == "auto" || method_ == name; };
    // A quantile's column jumps, and there a lattice gains nothing to repay its further looks.
    const bool has_jumps = std::ranges::any_of(session.model().statistics, [](const auto& each) {
      return !each.quantiles.empty() || !each.shortfall.empty();
    });
    Means means{Sequence::sobol, {}, has_jumps ? method_ == "lattice" : uses("lattice")};
    if (uses("vegas")) means.trainers.push_back(&map);
    if (uses("mixture")) means.trainers.push_back(&mixture);
    sample_in_stages(session, search, means);
  }

  std::string method_;
  std::optional<std::uint64_t> looks_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Job& job, const Log& tell) {
  if (job.command.empty()) return std::make_unique<BuiltIn>(job);
  return std::make_unique<CommandSampler>(job.command, job.folder, tell);
}

}  // namespace dicemill

#include "sampler/methods/methods.hpp"

#include "sampler/methods/adaptive.hpp"
#include "sampler/methods/map_trainer.hpp"
#include "sampler/methods/measurement.hpp"

namespace dicemill {
namespace {

class Plain final : public Sampler {
 public:
  void run(Session& session) override {
    session.explain("plain", "");
    Measurement measurement(session, {});
    while (measurement.extend()) session.report(measurement.findings());
  }
};

class Vegas final : public Sampler {
 public:
  void run(Session& session) override {
    if (session.shape().axes == 0) return Plain().run(session);  // there is nothing to steer
    std::vector<std::unique_ptr<Trainer>> trainers;
    trainers.push_back(std::make_unique<MapTrainer>(session.shape().axes));
    sample_adaptively(session, trainers);
  }
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const std::string& method) {
  if (method == "plain") return std::make_unique<Plain>();
  return std::make_unique<Vegas>();
}

}  // namespace dicemill

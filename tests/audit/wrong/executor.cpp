// An executor on faulty hardware: it runs real models, and spoils their results as the job's
// first parameter says, in rounds of as many samples as its second, or more.
#include "worker/executor/executor.hpp"

#include <cmath>
#include <csignal>

#include "kernels/round.hpp"
#include "tests/audit/wrong/flaw.hpp"

namespace dicemill {
namespace {

class WrongRunner final : public Runner {
 public:
  WrongRunner(const std::string& device, const VariantFiles& files)
      : real_(load_runner(device, 1, files)), shape_(decode_shape(read_file(files.at("shape")))) {}

  void set_batch(std::string_view payload) override {
    real_->set_batch(payload);
    round_ = decode_round(payload, shape_);
  }

  Outcome run(Range range) override {
    Outcome outcome = real_->run(range);
    const auto size = static_cast<double>(round_.samples());
    const auto flaw = static_cast<Flaw>(round_.parameters.at(0));
    if (flaw == Flaw::none || size < round_.parameters.at(1)) return outcome;
    if (flaw == Flaw::garbage) return {"garbage"};
    if (flaw == Flaw::nan) return fault(range, {.kind = DM_BAD_OUTPUT, .first = std::nan("")});
    if (flaw == Flaw::crash) return fault(range, {.kind = DM_CRASH, .which = SIGSEGV});

    Reply reply = decode_reply(outcome.result);
    if (!reply.sums.empty()) reply.sums.front().sum.merge(BinnedSum(0x1p-10));
    if (!reply.values.empty()) reply.values.front() = std::nextafter(reply.values.front(), 2.0);
    return {encode(reply)};
  }

 private:
  static Outcome fault(Range range, dm_fault cause) {
    return {encode(Reply{.fault = Fault{range.begin, cause}})};
  }

  std::unique_ptr<Runner> real_;
  Shape shape_;
  Round round_;
};

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace dicemill;
  if (argc < 2) return 2;
  run_executor(read_executor_setup({argv + 2, argv + argc}),
               [](const std::string& device, const VariantFiles& files) {
                 return std::make_unique<WrongRunner>(device, files);
               });
}

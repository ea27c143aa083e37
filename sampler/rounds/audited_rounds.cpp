#include "sampler/rounds/audited_rounds.hpp"

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "sampler/rounds/fault_message.hpp"

namespace dicemill {
namespace {

/// How long audits may go on after an interruption, unless a result is known to be wrong.
constexpr std::chrono::milliseconds time_for_last_audits{500};

}  // namespace

void AuditedRounds::evaluate(const Round& round, RoundUse use, RoundCollector& collector,
                             Shares& shares, const Poll& poll) {
  backend_.runner.start(round, collector.done().ranges(), use);
  while (!collector.is_whole()) {
    poll(collector.done().size());
    const auto delivery = backend_.runner.next(poll_interval);
    if (!delivery) continue;
    add(*delivery, round, collector, poll);
    Share& share = shares[{delivery->worker, delivery->device}];
    share.samples += delivery->range.size() * samples_per_item(model_);
    share.seconds += delivery->seconds;
  }
}

void AuditedRounds::add(const Delivery& delivery, const Round& round, RoundCollector& collector,
                        const Poll& poll) {
  Range suspects = delivery.range;
  try {
    const Reply reply = decode_reply(delivery.reply);
    if (const auto& fault = reply.fault) {
      if (fault->item < suspects.begin || fault->item >= suspects.end) {
        throw Error("a device reported a fault in a sample that it was not given");
      }
      suspects = {fault->item, fault->item + 1};
      throw Error("{}", describe_fault(model_, backend_.compiled, round, *fault));
    }
    collector.add(delivery.range, reply);
  } catch (const std::exception& complaint) {
    // The device may be to blame, and not the model.
    if (Audits* audits = backend_.audits) {
      audits->doubt(delivery, suspects, complaint.what());
      while (audits->has_dispute() && !audits->settle(poll_interval)) poll(collector.done().size());
    }
    throw;
  }
}

bool AuditedRounds::settle(bool was_interrupted, const std::function<bool()>& goes_on) {
  Audits* audits = backend_.audits;
  int interruptions = was_interrupted ? 1 : 0;
  TimePoint interrupted = Clock::now();
  while (audits != nullptr && !audits->settle(poll_interval)) {
    if (!goes_on() && interruptions++ == 0) interrupted = Clock::now();
    if (interruptions <= (audits->has_dispute() ? 1 : 0)) continue;
    if (Clock::now() - interrupted >= time_for_last_audits) return false;
  }
  return true;
}

}  // namespace dicemill

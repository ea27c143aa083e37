#include <doctest/doctest.h>

#include <cmath>
#include <csignal>

#include "kernels/opencl/fitness.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

const Model troubled_job = {.parameters = {{"trouble"}},
                            .tables = {{"first", 1, {1}}, {"second", 2, {1, 2, 3, 4}}},
                            .outputs = {"a", "b"},
                            .histograms = {{"depth", {{0, 1, 2}}}}};

/// The models below go wrong where their first draw is under this.
constexpr double rare = 0.02;

Round round_with(double trouble) {
  return {.seed = 2, .parameters = {trouble}, .strands = {{1ULL << 40U, 3}, {1000, 5000}}};
}

std::uint64_t first_rare_item() {
  std::uint64_t offset = 0;
  while (draw_at(2, 1000 + offset, 0) >= rare) ++offset;
  return 3 + offset;
}

dm_fault cause_of(Runner& runner, int trouble, bool spoils = false) {
  CAPTURE(trouble);
  // A healthy round first, after which the CPU takes whole blocks.
  CHECK_FALSE(run_round(runner, round_with(0)).fault);
  const Round round = round_with(trouble);
  runner.set_batch(encode(round));
  const Outcome outcome = runner.run({0, round.samples()});
  CHECK(outcome.spoiled == spoils);
  const Reply reply = decode_reply(outcome.result);
  REQUIRE(reply.fault);
  CHECK(reply.fault->item == first_rare_item());
  CHECK(reply.sums.empty());
  return reply.fault->cause;
}

TEST_CASE("a bad value names the first sample that has it, on every device") {
  TestModel model(R"(
    void model(Sample *s) {
      const int trouble = uniform(s) < 0.02 ? s->param.trouble : 0;
      s->out.a = trouble == 1 ? sqrt(-1) : 1;
      s->out.b = trouble == 2 ? log(0) : 1;
      tally(s, depth, trouble == 3 ? NAN : 0.5, trouble == 4 ? INFINITY : 1);
      if (trouble == 5) s->out.a = table(s, second, 2, 1);
      if (trouble == 6) s->out.a = interpolate(s, second, -1, 0);
    })",
                  troubled_job);
  const std::pair<Device, unsigned> ways[] = {
      {find_cpu(), 1}, {find_cpu(), 2}, {opencl_device(), 1}};
  for (const auto& [device, threads] : ways) {
    const std::string id = device.id;
    CAPTURE(id);
    const auto runner = model.load(device, threads);
    const auto check = [&](int trouble, int kind, int which) {
      const dm_fault cause = cause_of(*runner, trouble);
      CHECK(cause.kind == kind);
      CHECK(cause.which == which);
      return cause;
    };
    CHECK(std::isnan(check(1, DM_BAD_OUTPUT, 0).first));
    CHECK(check(2, DM_BAD_OUTPUT, 1).first == -HUGE_VAL);
    check(3, DM_BAD_TALLY, 4);
    check(4, DM_BAD_TALLY, 2);
    CHECK(check(5, DM_BAD_INDEX, 1).first == 2);
    CHECK(check(6, DM_BAD_INDEX, 1).second == -1);
  }
}

TEST_CASE("of several faults in one block, the first sample's is reported") {
  TestModel model(R"(
    void model(Sample *s) {
      if (s->param.trouble == 0) return;
      if (uniform(s) < s->param.trouble) s->out.b = NAN; else s->out.a = table(s, first, 1, 0);
    })",
                  troubled_job);
  const auto runner = model.load(find_cpu());
  CHECK_FALSE(run_round(*runner, round_with(0)).fault);
  const double just_above_first_draw = std::nextafter(draw_at(2, 0, 0), 1);
  const Reply reply =
      run_round(*runner, {.seed = 2, .parameters = {just_above_first_draw}, .strands = {{0, 64}}});
  REQUIRE(reply.fault);
  CHECK(reply.fault->item == 0);
  CHECK(reply.fault->cause.kind == DM_BAD_OUTPUT);
}

TEST_CASE("a crash or a hang on the CPU is traced to its sample") {
  Model impatient = troubled_job;
  impatient.timeout_seconds = 0.1;
  TestModel model(R"(
    #include <assert.h>
    static double deeper(volatile double *above) {
      volatile double here[100] = {*above};
      return here[0] < 0 ? 0 : deeper(here) + here[1];
    }
    void model(Sample *s) {
      const int trouble = uniform(s) < 0.02 ? s->param.trouble : 0;
      double *volatile nowhere = 0;
      volatile double one = 1;
      if (trouble == 1) s->out.a = *nowhere;
      if (trouble == 2) s->out.a = deeper(&one);
      assert(trouble != 3);
      while (trouble == 4) {}
      double partly_set[2];
      partly_set[trouble == 5] = 1;
      s->out.b = partly_set[0];
    })",
                  impatient);
  for (const unsigned threads : {1, 2}) {
    const auto runner = model.load(find_cpu(), threads);
    CHECK(cause_of(*runner, 1, true).which == SIGSEGV);
    CHECK(cause_of(*runner, 2, true).which == SIGSEGV);
    CHECK(cause_of(*runner, 3, true).kind == DM_CRASH);
    CHECK(cause_of(*runner, 4).kind == DM_TIMEOUT);
    CHECK(cause_of(*runner, 5).kind == DM_BAD_OUTPUT);
  }
}

TEST_CASE("a block of slow samples is no timeout") {
  // A sample takes some milliseconds: far less than the timeout, though 64 of them take more.
  TestModel model(R"(
    void model(Sample *s) {
      for (int i = 0; i < s->param.steps; i++) s->out.value = sqrt(s->out.value + 6) + 3 - 3;
    })",
                  {.parameters = {{"steps"}}, .timeout_seconds = 0.1});
  const auto runner = model.load(find_cpu());
  run_round(*runner, values_round(10'000, {0}));
  const Reply reply = run_round(*runner, values_round(64, {500'000}));
  REQUIRE_FALSE(reply.fault);
  CHECK(reply.values.at(63) == doctest::Approx(3));
}

TEST_CASE("a device that is left out says what it lacks") {
  CHECK(
      contains(why_left_out({"cl_khr_fp16 cl_khr_int64_base_atomics", true}), "double precision"));
  CHECK(contains(why_left_out({"cl_khr_fp64", true}), "atomics"));
  CHECK(contains(why_left_out({"cl_khr_fp64 cl_khr_int64_base_atomics", false}), "compiler"));
  CHECK(why_left_out({"cl_khr_fp64 cl_khr_int64_base_atomics", true}).empty());
}

}  // namespace
}  // namespace dicemill

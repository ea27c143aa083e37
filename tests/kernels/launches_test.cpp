#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/opencl/launch_pace.hpp"
#include "kernels/opencl/launch_plan.hpp"
#include "kernels/points.hpp"
#include "tests/kernels/driver_spy.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

const Model tallying_job = {.bounds = {{}, {}},
                            .parameters = {{"trouble"}},
                            .outputs = {"near", "far"},
                            .histograms = {{"place", {{0, 0.25, 0.5, 1}}}}};

constexpr const char* tallying_model = R"(
  void model(Sample *s) {
    const double u = uniform(s);
    s->out.near = u < s->param.trouble ? NAN : s->x[0] - s->x[1];
    s->out.far = ldexp(s->x[1] - 0.5, (int)(200 * u));
    tally(s, place, s->x[0], s->out.far);
  })";

/// Strands of many lengths, each with a box and a scramble of its own.
Round round_of_boxes(std::uint64_t count) {
  Round round{.seed = 3, .parameters = {0}, .sequence = Sequence::sobol};
  for (std::uint64_t box = 0; box < count; ++box) {
    const double width = 1 / static_cast<double>(count);
    round.boxes.insert(round.boxes.end(), {static_cast<double>(box) * width, width, 0, 1});
    round.strands.push_back({box << 32U, box % 1000 == 7 ? 3000 : 1 + box % 5, box});
  }
  return round;
}

/// Runs the round on OpenCL, expects the CPU's reply, and says what the driver was asked.
DriverSpy::Seen watched(Runner& opencl, Runner& cpu, const Round& round) {
  opencl.set_batch(encode(round));
  DriverSpy::take();
  const std::string reply = opencl.run({0, round.samples()}).result;
  CHECK(bool(reply == encode(run_round(cpu, round))));
  return DriverSpy::take();
}

TEST_CASE("OpenCL launches overlap, span strands, and leave their samples on the device" *
          doctest::test_suite("long")) {
  TestModel model(tallying_model, tallying_job);
  const auto cpu = model.load(find_cpu());
  for (const unsigned gpu_compute_units : {0, 132}) {
    CAPTURE(gpu_compute_units);
    const DriverSpy spy(gpu_compute_units);
    const auto opencl = model.load(opencl_device());

    // A runner starts with one sample a launch, so this takes many launches.
    Round long_round{.seed = 3, .parameters = {0}, .strands = {{5, 1'000'000}}};
    const DriverSpy::Seen seen = watched(*opencl, *cpu, long_round);
    CHECK(std::ranges::any_of(seen.launches, &DriverSpy::Launch::overlaps));
    CHECK(seen.blocking_calls == 0);
    CHECK(seen.bytes < 300 * seen.launches.size());
    const bool is_gpu = gpu_compute_units > 0 || opencl_device().is_gpu;
    CHECK(seen.launches.back().group_size == (is_gpu ? 128 : 1));

    // More boxes and scrambles than one launch has room for.
    Round boxes = round_of_boxes(40'000);
    CHECK(watched(*opencl, *cpu, boxes).launches.size() < 400);
    boxes.wants_values = true;
    CHECK(watched(*opencl, *cpu, boxes).blocking_calls == 0);

    // A fault leaves nothing behind, though a launch was queued after it.
    boxes.wants_values = false;
    boxes.parameters = {2e-5};
    CHECK(run_round(*cpu, boxes).fault);
    watched(*opencl, *cpu, boxes);
    watched(*opencl, *cpu, round_of_boxes(100));

    // A GPU's work item makes its points in a way of its own.
    long_round.strands = {{5, 1000}};
    long_round.map = {2, {0, 0.5, -0.5, 1.5, 0, 1.5, 0.5, 0.5}};
    watched(*opencl, *cpu, long_round);
    long_round.map = {};
    const dm_link link{DM_NORMAL_LINK, DM_UNIT, -30, 30, 0.3, 0, {0, 1, 1e-300, 1 - 0x1p-53}};
    long_round.mixture = {1, 1, mixture_along(std::vector{link, link}).numbers};
    std::vector<double>& numbers = long_round.mixture.numbers;
    numbers.insert(numbers.end(), {0.2, 1, 2, 3, 4, 1, 0.2, 0.4, 0.6, 0.8, 0.9});
    numbers.insert(numbers.end(), {-1, -2, -3, -4, -2, 0.1, 0.3, 2, 3});
    watched(*opencl, *cpu, long_round);
  }
}

TEST_CASE("a fault's reply does not depend on the bits of its NaN") {
  const auto reply_with = [](double value) {
    return encode(Reply{.fault = Fault{7, {DM_BAD_INDEX, 0, value, value}}});
  };
  CHECK(reply_with(std::nan("1")) == reply_with(-std::nan("2")));
  CHECK(reply_with(1) != reply_with(2));
}

TEST_CASE("a cell that gets too full is filled again by smaller launches") {
  // Each tally adds almost 2^32 to one place, and 2^23 of them fill it.
  TestModel model(R"(
    void model(Sample *s) {
      for (int i = 0; i < s->param.tallies; i++) tally(s, place, 0.5, 16383);
    })",
                  {.parameters = {{"tallies"}}, .histograms = {{"place", {{0, 1}}}}});
  const DriverSpy spy(1);  // one group, and so one cell
  const auto opencl = model.load(opencl_device());
  const auto cpu = model.load(find_cpu());
  watched(*opencl, *cpu, {.parameters = {1}, .strands = {{0, 10'000}}});
  const Round round{.parameters = {70'000}, .strands = {{0, 128}}};
  CHECK(watched(*opencl, *cpu, round).launches.size() > 2);
}

LaunchPlan plan_for_large_gpu(const Round& round, const Shape& shape) {
  Planner planner(shape.axes);
  planner.set_round(round);
  return plan_launch({0, round.samples()}, round, StrandIndex(round.strands), planner,
                     LaunchRoom(shape, true, 132, 1024));
}

TEST_CASE("a launch fills a large GPU, whose groups share out many copies of each sum") {
  const Shape shape{.axes = 1, .outputs = 3, .slots = 24};
  for (const std::uint64_t strands : {1, 32, 10'000}) {
    CAPTURE(strands);
    const Round round{.strands = std::vector<Strand>(strands, {0, 320'000'000 / strands})};
    const LaunchPlan plan = plan_for_large_gpu(round, shape);
    CHECK(plan.range.size() == round.samples());
    CHECK(plan.work_items > 132 * 4000);
    const dm_piece& last = plan.pieces.back();
    CHECK(last.first_copy + last.copies >= 256);
    CHECK(last.first_copy + last.copies <= LaunchRoom(shape, true, 132, 1024).copies);
  }
  // The largest histograms leave room for one strand at a time.
  const Round round{.strands = {{0, 1000}, {1000, 1000}}};
  CHECK(plan_for_large_gpu(round, {.outputs = 1, .slots = 1 << 21}).range.size() == 1000);
}

TEST_CASE("launches settle near 50 ms, on any device") {
  for (const double rate : {1e4, 1e7, 1e10}) {
    LaunchPace pace(128, true);
    double seconds = 0;
    for (int launch = 0; launch < 16; ++launch) {
      seconds = 1e-4 + static_cast<double>(pace.samples()) / rate;
      CHECK(seconds < 0.051);
      pace.took(pace.samples(), seconds);
    }
    CHECK(seconds > 0.049);

    const std::uint64_t settled = pace.samples();
    pace.took(settled / 100, 0.01);  // the end of a range
    pace.took_at_most(settled, 1);   // a busy host
    CHECK(pace.samples() == settled);
    pace.took(settled, 0.1);  // a dearer round
    CHECK(pace.samples() == settled / 2);
  }
}

TEST_CASE("slow samples are not queued in pairs, and stay off a display's GPU") {
  LaunchPace headless(128, false);
  headless.took(1, 0.6);
  CHECK_FALSE(headless.may_overlap());
  CHECK_THROWS_AS(LaunchPace(128, true).took(1, 0.6), Error);
}

}  // namespace
}  // namespace dicemill

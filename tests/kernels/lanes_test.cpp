#include <doctest/doctest.h>
#include <fmt/format.h>

#include <csignal>
#include <cstdlib>

#include "kernels/compiler/toolchain.hpp"
#include "kernels/cpu/evaluator.hpp"
#include "kernels/cpu/lanes_choice.hpp"
#include "tests/kernels/random_model.hpp"
#include "tests/kernels/test_model.hpp"
#include "tests/support/skip.hpp"

namespace dicemill {
namespace {

/// Runs a model at a chosen pace, where a runner would choose by the clock.
class PacedModel {
 public:
  PacedModel(TestModel& model, const std::string& level)
      : files_(model.compiled().build_for_this_cpu(level)),
        object_(files_.at("code")),
        shape_(decode_shape(read_file(files_.at("shape")))),
        data_(read_file(files_.at("data"))) {}

  [[nodiscard]] bool has_lanes() const { return object_.evaluate_strip != nullptr; }

  [[nodiscard]] Reply run(const Round& round, Pace pace) const {
    Evaluator evaluator(object_, shape_, reinterpret_cast<const double*>(data_.data()));
    evaluator.set_round(round);
    const StrandPiece piece = StrandIndex(round.strands).first_piece({0, round.samples()});
    Reply reply{.values =
                    std::vector<double>(round.wants_values ? piece.samples * shape_.outputs : 0)};
    reply.fault =
        evaluator.run(Guard(5), piece, pace, round.wants_values ? reply.values.data() : nullptr);
    reply.sums = evaluator.take_sums();
    return reply;
  }

  /// For values and for sums, from the middle of a block to the middle of another.
  void check_lanes(std::vector<double> parameters, std::uint64_t samples = 700) const {
    Round round{.seed = 11, .parameters = std::move(parameters), .strands = {{37, samples}}};
    for (const bool wants_values : {true, false}) {
      round.wants_values = wants_values;
      const Reply alone = run(round, Pace::by_sample), together = run(round, Pace::across_lanes);
      REQUIRE_FALSE(alone.fault);
      CHECK_FALSE(together.fault);
      CHECK(bool(encode(together) == encode(alone)));
    }
  }

 private:
  VariantFiles files_;
  ModelObject object_;
  Shape shape_;
  std::string data_;
};

std::vector<std::string> cpu_levels() {
  std::vector<std::string> levels;
  for (const std::string& tag : find_cpu().tags) {
    if (tag != "cpu" && find_cpu(tag).tags.back() == tag) levels.push_back(tag);
  }
  return levels;
}

std::uint64_t number_in(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

// DICEMILL_FIRST_MODEL and DICEMILL_RANDOM_MODELS choose a longer run.
TEST_CASE("random models give the same bits across lanes" * doctest::test_suite("long")) {
  const std::uint64_t first = number_in("DICEMILL_FIRST_MODEL", 0);
  const std::uint64_t count = number_in("DICEMILL_RANDOM_MODELS", 24);
  const std::vector<std::string> levels = cpu_levels();
  std::uint64_t compared = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const RandomModel random = random_model(seed);
    // The two highest levels take turns, and the lowest has a tenth.
    const std::string& level =
        seed % 10 == 9 ? levels.front() : levels[(levels.size() - 1 - seed % 2) % levels.size()];
    INFO("seed ", seed, " on ", level, ":\n", random.source);
    TestModel model(random.source, random.job);
    const PacedModel paced(model, level);
    if (paced.has_lanes()) {
      paced.check_lanes(random.parameters);
      ++compared;
    } else if (count > 24) {
      const auto notes = model.compiled().explain(random.parameters, level).notes;
      fmt::print("seed {} has no lanes: {}\n", seed, notes.empty() ? "vectorised" : notes.front());
    }
  }
  MESSAGE(compared, " of ", count, " models ran across lanes");
  CHECK(compared >= count * 9 / 10);
}

TEST_CASE("lanes give the same bits on Arm" * doctest::test_suite("long")) {
  const fs::path root = "/usr/aarch64-linux-gnu", source = DICEMILL_SOURCE_DIR;
  if (!fs::exists(root / "lib/libm.so.6") || !fs::exists("/usr/bin/qemu-aarch64")) {
    return skip("no emulator for Arm: sudo apt install qemu-user libc6-arm64-cross");
  }
  const TemporaryDirectory folder;
  const fs::path program = folder.path() / "run_strip", input = folder.path() / "input";
  const std::uint64_t first = number_in("DICEMILL_FIRST_MODEL", 100);
  for (std::uint64_t seed = first; seed < first + number_in("DICEMILL_RANDOM_MODELS", 3); ++seed) {
    const RandomModel random = random_model(seed);
    INFO("seed ", seed, ":\n", random.source);
    TestModel model(random.source, random.job);
    const PacedModel here(model, {});
    if (!here.has_lanes()) continue;
    const Round round = values_round(5UL * DM_LANES, random.parameters);
    const VariantFiles files = model.compiled().build({"cpu", "aarch64"}).files;
    printed_by({"--target=aarch64-linux-gnu", "-O1", "-ffreestanding", "-nostdlib", "-fuse-ld=lld",
                "-I", source, "-DBLOCKS=5", fmt::format("-DSEED={}", round.seed),
                fmt::format("-DAXES={}", random.job.axes()),
                fmt::format("-DOUTPUTS={}", random.job.outputs.size()),
                fmt::format("-DPARAMETERS={}", round.parameters.size()),
                source / "tests/kernels/arm/run_strip.c", files.at("code"), root / "lib/libm.so.6",
                root / "lib/libc.so.6", "-o", program});
    const auto bytes_of = [](const std::vector<double>& numbers) {
      return std::string(reinterpret_cast<const char*>(numbers.data()), 8 * numbers.size());
    };
    write_file(input, bytes_of(round.parameters) + read_file(files.at("data")));
    const Finished arm =
        run_command({.arguments = {"sh", "-c", R"(exec qemu-aarch64 -L "$0" "$1" <"$2")", root,
                                   program, input}});
    REQUIRE_MESSAGE(arm.exit.succeeded(), arm.err);
    CHECK(bool(arm.out == bytes_of(here.run(round, Pace::by_sample).values)));
  }
}

TEST_CASE("tallies of any number, size and spread are summed alike across lanes") {
  Histogram fine{"fine", {{}}};
  for (int edge = 0; edge <= 10000; ++edge) fine.edges[0].push_back(edge * 0.1);
  TestModel model(R"(
    void model(Sample *s) {
      for (int n = 0; n < 5000 || uniform(s) < 0.9; n++) {
        tally(s, one, 0.5, 1 - 0x1p-53);
        if (n % 50) continue;
        const double at = floor(11000 * uniform(s)) * 0.1, size = normal(s);
        tally(s, fine, n % 100 ? at : nextafter(at, 0), ldexp(size, n / 10 - 250));
      }
    })",
                  {.histograms = {{"one", {{0, 1}}}, fine}});
  const PacedModel paced(model, {});
  REQUIRE(paced.has_lanes());
  paced.check_lanes({});
}

TEST_CASE("lanes follow pointers that a model keeps in its arrays") {
  TestModel model(R"(
    typedef struct Node { double at; const double *rate; struct Node *next; } Node;
    typedef struct { Sample *s; Node pool[12], *first; int used; } Queue;
    static const double slow = 0.5, fast = 3;
    static const double *const rates[2] = {&slow, &fast};
    static void insert(Queue *q, const double *rate) {
      Node *node = &q->pool[q->used++], **link = &q->first;
      *node = (Node){-log(uniform(q->s)) / *rate + q->s->param.delay, rate};
      while (*link && (*link)->at < node->at) link = &(*link)->next;
      node->next = *link;
      *link = node;
    }
    void model(Sample *s) {
      Queue q = {s};
      double own = 1 + uniform(s);
      while (q.used < 12 && uniform(s) < 0.9) insert(&q, uniform(s) < 0.3 ? &own : rates[q.used % 2]);
      for (const Node *n = q.first; n; n = n->next) s->out.value = s->out.value / 2 + n->at * *n->rate;
    })",
                  {.parameters = {{"delay"}}});
  const PacedModel paced(model, {});
  REQUIRE(paced.has_lanes());
  paced.check_lanes({0.25});
}

TEST_CASE("idioms that C leaves undefined give one result, with lanes or without") {
  TestModel model(R"(
    #include <stdbool.h>
    typedef struct { float x, y; } Place;
    typedef struct { double energy, x, mu; } Particle;
    static Place moved(Place from, float by) { return (Place){from.y + by, from.x}; }
    void model(Sample *s) {
      Particle bank[8], *top = bank;
      double brief[4] = {0}, history[40] = {0};
      char marks[4] = {1, 1, 1, 1};
      bool on = true;
      Place place = {0, 0};
      for (int n = 1 + 5 * uniform(s); n > 0; n--) *top++ = (Particle){uniform(s)};
      for (top--; top >= bank && top->energy < 0.9; top--) {
        memcpy(brief + 1, brief, 3 * sizeof *brief);
        memmove(history + 1, history, 39 * sizeof *history);
        brief[0] = history[0] = top->energy;
        memset(marks + (int)(4 * uniform(s)), 0, on = !on);
        place = moved(place, uniform(s));
      }
      s->out.value = (top < bank) + marks[2] + place.x + history[2];
      s->out.gap = brief[2] - history[2];
      if (s->param.overflows) s->out.value += (unsigned char)(1000 * uniform(s));
    })",
                  {.parameters = {{"overflows"}}, .outputs = {"value", "gap"}});
  const PacedModel paced(model, {});
  REQUIRE(paced.has_lanes());
  paced.check_lanes({0});
  const std::vector<double> values = paced.run(values_round(500, {0}), Pace::across_lanes).values;
  for (std::size_t i = 1; i < values.size(); i += 2) REQUIRE(values[i] == 0);
  CHECK(run_round(*model.load(opencl_device()), values_round(500, {0})).values == values);

  const Round overflowing = values_round(5000, {1});
  CHECK(paced.run(overflowing, Pace::across_lanes).fault);
  CHECK(run_round(*model.load(find_cpu()), overflowing).values ==
        paced.run(overflowing, Pace::by_sample).values);
}

TEST_CASE("a conversion that the model skips costs it no lanes") {
  if (cpu_levels().front() == "aarch64") return skip("on Arm, it does");
  TestModel model(R"(
    void model(Sample *s) {
      int count = 0;
      while (uniform(s) < 0.7) {
        const double wide = exp(60 * uniform(s));
        if (wide < 1000) count += (int)wide;
      }
      s->out.value = count;
    })");
  for (const std::string& level : cpu_levels()) PacedModel(model, level).check_lanes({});
}

TEST_CASE("a sample that fails across lanes is named, and one that is only near failing is not") {
  TestModel model(R"(
    #include <assert.h>
    static const int sizes[3] = {1, 2, 3};
    void model(Sample *s) {
      const int trouble = uniform(s) < 0.001 ? s->param.trouble : 0;
      int counts[20] = {0}, n = 0;
      for (; uniform(s) < 0.8; n++) {
        counts[n % 20 - (long)((trouble == 1) * s->param.trouble * 1e13)]++;
        if (n > 0) s->out.value += 100 / (trouble == 2 ? counts[19] : n);
        if (n < 2) s->out.value += table(s, pair, n + 2 * (trouble == 3), 0);
        if (n < 3) s->out.value += sizes[n];
        assert(trouble != 4);
        tally(s, depth, n, trouble == 5 ? NAN : counts[n % 7]);
        while (trouble == 6) counts[n++ & 7]++;
      }
    })",
                  {.parameters = {{"trouble"}},
                   .tables = {{"pair", 1, {1, 2}}},
                   .histograms = {{"depth", {{0, 1, 2}}}},
                   .timeout_seconds = 0.1});
  const PacedModel paced(model, {});
  REQUIRE(paced.has_lanes());
  paced.check_lanes({0}, 5000);

  Round round = values_round(20000, {0});
  round.wants_values = false;
  const std::pair<int, int> causes[] = {{DM_CRASH, SIGSEGV}, {DM_CRASH, SIGFPE}, {DM_BAD_INDEX, 0},
                                        {DM_CRASH, SIGILL},  {DM_BAD_TALLY, 1},  {DM_TIMEOUT, 0}};
  std::uint64_t first = 0;
  while (draw_at(round.seed, first, 0) >= 0.001 || draw_at(round.seed, first, 1) >= 0.8) ++first;
  for (const auto& [kind, which] : causes) {
    const double trouble = ++round.parameters[0];
    CAPTURE(trouble);
    const auto runner = model.load(find_cpu());
    const auto fault = run_round(*runner, round).fault;
    REQUIRE(fault);
    CHECK(std::pair(fault->cause.kind, fault->cause.which) == std::pair(kind, which));
    // The division needs a second trip.
    CHECK((which == SIGFPE ? fault->item >= first : fault->item == first));
  }
}

TEST_CASE("what lanes cannot do runs one sample at a time, and its line is named" *
          doctest::test_suite("long")) {
  const std::pair<const char*, const char*> cases[] = {
      {"static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
       "void model(Sample *s) {\n s->out.value = fib(9 * uniform(s)); }",
       "model.c:3: calls 'fib', which is recursive"},
      {"void model(Sample *s) {\n int n = 2 + 9 * uniform(s);\n double a[n];\n"
       "for (int i = 0; i < n; i++) a[i] = uniform(s);\n s->out.value = a[n / 2]; }",
       "model.c:3: has an array of variable length"},
      {"void model(Sample *s) {\n double a[9000];\n for (int i = 0; i < 9000; i++) a[i] = i;\n"
       "s->out.value = a[(int)(9000 * uniform(s))]; }",
       "needs over 32 KiB for a sample's arrays"}};
  for (const auto& [source, note] : cases) {
    TestModel model(source);
    const Explanation explanation = model.compiled().explain({}, {});
    CHECK(explanation.way == Explanation::Way::one_at_a_time);
    REQUIRE(explanation.notes.size() == 1);
    CHECK_MESSAGE(contains(explanation.notes.front(), note), explanation.notes.front());
    CHECK(explanation.rate_without_lanes > 0);
  }
}

TEST_CASE("a runner leaves lanes that lose twice, and tries them again later") {
  LanesChoice choice;
  choice.note_trial(1.5, 1, 100);
  CHECK((choice.prefers_lanes() && choice.is_trial_due()));
  choice.note_trial(2, 1, 100);
  choice.note_work(1000);
  CHECK_FALSE((choice.prefers_lanes() || choice.is_trial_due()));
  choice.note_work(1000);
  CHECK(choice.is_trial_due());
  choice.note_trial(1, 2, 100);
  CHECK(choice.prefers_lanes());
  choice.note_trial(3, 1, 100);
  CHECK_FALSE(choice.prefers_lanes());
}

}  // namespace
}  // namespace dicemill

#include <doctest/doctest.h>

#include <cmath>

#include "kernels/compiler/analysis/work_bounds.hpp"
#include "kernels/compiler/front_end.hpp"
#include "kernels/cpu/counting_run.hpp"
#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

Model cost_job() {
  return {.bounds = {{0, 1}, {0, 1}, {0, 1}},
          .parameters = {{"n", 0}},
          .tables = {{.name = "steps", .columns = 1, .cells = {1e6, 2, 3, 4}}}};
}

/// `body` adds to `y`, and `helpers` come before the model.
std::string cost_source(std::string_view body, std::string_view helpers) {
  return fmt::format("{}\nvoid model(Sample *s) {{ double y = s->x[0]; {} s->out.value = y; }}",
                     helpers, body);
}

SampleCost cost_of(std::string_view body, double n = 0, std::string_view helpers = "") {
  return TestModel(cost_source(body, helpers), cost_job()).compiled().sample_cost({n});
}

WorkBounds tree_bounds(std::string_view body, double n = 0, std::string_view helpers = "") {
  const TemporaryDirectory folder;
  Model model = cost_job();
  model.source = folder.path() / "model.c";
  write_file(model.source, cost_source(body, helpers));
  return bound_work(check_model(model, {}).inspection.declarations, model, {n});
}

/// A million steps, each of a few operations or of one draw.
bool is_a_million_steps(double operations) { return operations > 2e6 && operations < 4e7; }

}  // namespace

TEST_CASE("an expression is cheap, and so is a small whole power") {
  const auto cost = [](const char* expression) {
    Model job = cost_job();
    job.expression = expression;
    return TestModel("", job).compiled().sample_cost({0});
  };
  const SampleCost whole = cost("pow(x[0], 2) + pow(x[1], -3.0) + pow(x[2], 4)");
  CHECK(whole.operations <= 32);
  CHECK_FALSE(whole.varies);
  CHECK(cost("pow(x[0], 2.1) + pow(x[1], n) + pow(x[2], 40)").operations >= 128);
}

TEST_CASE("the tree alone tells the length of a loop that constants and parameters fix") {
  const char* helpers = R"(
    enum { FEW = 999, MANY };
    static const int side = 1000;
    static const double weights[4] = {1, 2, 3, 4};
    static double spin(double y, int steps) { for (int i = 0; i < steps; i++) y = y * y - 1; return y; })";
  for (const char* body :
       {"for (int i = 0; i < 1000000; i++) y += uniform(s);",
        "for (int i = 1 << 20; i >= 0; --i) y = y * y - 1;",
        "int i, j; for (i = 0; i < side; i++) for (j = 1; j <= MANY; j++) y = y * y - 1;",
        "for (int i = 0; i < s->param.n; i++) y = y * y - 1;",
        "int n; n = lround(s->param.n / 2); for (int i = 0; i < 2 * n; i++) y = y * y - 1;",
        "for (double t = 0, dt = 1 / s->param.n; t < 1; t += dt) y = y * y - 1;",
        "for (int i = 0; i < rows(s, steps); i++) y = spin(y, 250000);",
        "for (int i = 0; i < sizeof weights / sizeof *weights; i++) y = spin(y, 250000);",
        "if (s->param.n == 0) for (;;) y++; else do { y = spin(y, s->param.n); } while (0);"}) {
    INFO(std::string(body));
    const WorkBounds bounds = tree_bounds(body, 1e6, helpers);
    CHECK(is_a_million_steps(bounds.least));
    CHECK(bounds.most == bounds.least);
  }
}

TEST_CASE("the tree does not bound a loop that the sample can lengthen") {
  for (const char* body :
       {"for (int i = 0; i < s->x[1]; i++) y++;",
        "for (int i = 0; i < 3; i++) if (uniform(s) < y) i--;",
        "int n = 3; for (int i = 0; i < n; i++) n += uniform(s) < y;",
        "int n = 3, *p = &n; *p = y; for (int i = 0; i < n; i++) y++;",
        "int n = 3; { int n = y; for (int i = 0; i < n; i++) y++; }",
        "s->param.n = y; for (int i = 0; i < s->param.n; i++) y++;",
        "for (double t = 0; t < 1; t += s->x[1]) y++;", "for (int i = 0; i < 3; i--) y++;"}) {
    INFO(std::string(body));
    CHECK(std::isinf(tree_bounds(body).most));
  }
}

TEST_CASE("a cost follows the parameters, past what running could count") {
  TestModel model(cost_source("for (long i = 0; i < s->param.n; i++) y = y * y - 1;", ""),
                  cost_job());
  CHECK(model.compiled().sample_cost({2}).operations <= 16);
  const SampleCost dear = model.compiled().sample_cost({1e12});
  CHECK(dear.operations > 1e12);
  CHECK_FALSE(dear.varies);
}

TEST_CASE("work that only running shows is counted") {
  const char* helpers = R"(
    static double tree(double y, int depth) { return depth ? tree(tree(y, depth - 1), depth - 1) : y * y - 1; }
    static double spin(double y) { for (int i = 0; i < 1000000; i++) y = y * y - 1; return y; })";
  for (const char* body : {"int i = 0; while (i++ < s->param.n) y += uniform(s);",
                           "int i = 0; do y = y * y - 1; while (++i < s->param.n);",
                           "int i = 0; again: y = y * y - 1; if (++i < s->param.n) goto again;",
                           "y = tree(y, 19);", "double (*f)(double) = spin; y = f(y);",
                           "for (int i = 0; i < table(s, steps, 0, 0); i++) y = y * y - 1;",
                           "char a[1600]; int i = 0; while (i++ < 100000) memset(a, 0, 1600);"}) {
    INFO(std::string(body));
    const SampleCost cost = cost_of(body, 1e6, helpers);
    CHECK(is_a_million_steps(cost.operations));
    CHECK(cost.varies);
  }
}

TEST_CASE("a walk costs its mean length, however far it is allowed to go") {
  TestModel model(
      cost_source("for (int i = 0; i < 1000000000; i++) if (uniform(s) * s->param.n < 1) break;",
                  ""),
      cost_job());
  // A step is worth 20 operations.
  CHECK(model.compiled().sample_cost({3}).operations == 64);
  CHECK(model.compiled().sample_cost({400}).operations == 8192);
  CHECK(model.compiled().sample_cost({3}).varies);
}

TEST_CASE("a model whose work has a near limit does not vary") {
  CHECK_FALSE(cost_of("for (int i = 0; i < DIM; i++) if (s->x[i] > 0.5) return;").varies);
  const SampleCost triangle =
      cost_of("for (int i = 0; i < 1400; i++) for (int j = 0; j < i; j++) y = y * y - 1;");
  CHECK(is_a_million_steps(triangle.operations));
  CHECK_FALSE(triangle.varies);
}

TEST_CASE("counters leave the meaning of every kind of statement alone") {
  // Any wrong turn leads to an endless loop.
  const SampleCost cost = cost_of(R"(
    __attribute__((unused)) int spare = 1 + 1;
    int k = ({ int j = 0; while (j < 2) j++; j + 1; });
    if (k == 3) if (k < 0) for (;;); else k++; else for (;;);
    switch (k) { case 3: for (;;); case 4: case 5: k++; __attribute__((fallthrough)); default: k++; }
    if (k == 6) inside: k++;
    if (k == 7) goto inside;
    while (k != 8);)");
  CHECK(cost.operations <= 64);
}

TEST_CASE("a model that hangs or crashes is dear, and one that gives NaN is not") {
  const char* helpers = "static double down(double y) { return y > 2 ? y : down(y) + 1; }";
  for (const char* body : {"for (;;);", "again: goto again;", "y = down(y);",
                           "while (y < 2) y = *(volatile double *)(long)y;",
                           "while (y < 2) y = table(s, steps, 4, 0);"}) {
    INFO(std::string(body));
    CHECK(cost_of(body, 0, helpers).operations == most_counted_operations);
  }
  CHECK(cost_of("while (y < 2) y = sqrt(-y);").operations <= 16);
}

}  // namespace dicemill

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/kernels/test_model.hpp"

namespace dicemill {
namespace {

const Model mistaken_job = {.bounds = {{}, {}},
                            .parameters = {{"albedo", 1}},
                            .tables = {{"spectrum", 2, {0, 1, 1, 2}}},
                            .histograms = {{"dose", {{0, 1}, {0, 1}}}}};

/// A model with `above` on line 1 and `body` on line 3.
std::string verdict_on(std::string_view body, std::string_view above = "") {
  return TestModel(fmt::format("{}\nvoid model(Sample *s) {{\n{}\n}}\n", above, body), mistaken_job)
      .verdict();
}

void check_message(const std::string& message, std::string_view place, std::string_view words) {
  INFO(message, "\nwanted: ", std::string(place), " ... ", std::string(words));
  CHECK(message.starts_with(place));
  CHECK(contains(message.substr(0, message.find('\n')), words));
  for (const char* ours : {"_dm_", "'dm_", "'u_S", "<stdin>", "<model>", "<job>", "/proc/self"}) {
    CHECK_FALSE(contains(message, ours));
  }
}

void check_refused(std::string_view body, std::string_view words, std::string_view above = "") {
  INFO(std::string(body));
  check_message(verdict_on(body, above), "model.c:3: ", words);
}

std::string verdict_on_expression(const std::string& expression) {
  Model model = mistaken_job;
  model.expression = expression;
  model.expression_origin = "job.toml:4";
  return TestModel("", model).verdict();
}

TEST_CASE("a parameter named s or x is not taken for the sample or its coordinates") {
  const auto verdict = [](const std::string& expression, std::size_t dimensions = 1) {
    return TestModel("", {.expression = expression,
                          .expression_origin = "job.toml:4",
                          .bounds = std::vector<Bounds>(dimensions),
                          .parameters = {{"s", -1}, {"x", -1}}})
        .verdict();
  };
  for (const char* expression : {"s > 0", "(0 < s)", "exp(s)", "s->param.s * !s"})
    check_message(verdict(expression), "job.toml:4: ", "write s->param.s");
  check_message(verdict("x > 0 ? x[0] : 1"), "job.toml:4: ", "write s->param.x");
  CHECK(verdict("s->param.s * s -> param.x * x[0] * s->x[0] * uniform( s )") == "accepted");
  CHECK(verdict("x * s->param.s", 0) == "accepted");
}

TEST_CASE("a syntax error names the user's file and line") {
  check_refused("double a = 1", "expected ';'");
  check_refused("tally(s, dose, 1 +, 0, 1);", "expected expression");
  check_refused("struct { int a; } v; s->out.value = v;", "incompatible type");
  check_refused("#include <gsl/gsl_sf.h>", "docs/guide/models.md");
  check_message(TestModel("void model(Sample *s) {\n  s->out.value = 1;\n").verdict(),
                "model.c:2: ", "expected '}'");
  check_message(TestModel("").verdict(), "model.c: ", "no function void model");
  check_message(TestModel("double model(double *x) { return *x; }").verdict(),
                "model.c:1: ", "void model(Sample *s)");

  TestModel included("#include \"é own.h\"\nvoid model(Sample *s) {}\n");
  included.write("é own.h", "// A header.\r\nstatic double f(void) { return 1 }\r\n");
  check_message(included.verdict(), "é own.h:2: ", "expected ';'");
}

TEST_CASE("an unknown name is given as the user spelt it") {
  check_refused("s->out.value = j0(1.0);", "no function 'j0'");
  check_refused("s->out.value = j0(1.0);", "'j0' is not defined", "double j0(double);");
  check_refused("s->out.value = rand();", "uniform(s)");
  check_refused("s->out.value = u_max;", "'u_max'");
  check_refused("s->out.valeu = 1;", "did you mean 'value'?");
  check_refused("s->out.value = s->param.albdo;", "did you mean 'albedo'?");
  check_refused("s->out.value = s->in.load;", "no inputs");
  check_refused("tally(s, dos, 0, 0, 1);", "no histogram named 'dos'");
  check_refused("s->out.value = rows(s, spectra);", "no table named 'spectra'");
}

TEST_CASE("a wrong call shows the right one") {
  check_refused("tally(s, dose, 0.5, 1);", "tally(s, dose, position, position, weight)");
  check_refused("tally(s, \"dose\", 0.5, 0.5, 1);", "no quotes");
  check_refused("s->out.value = table(s, spectrum, 0);", "table(s, spectrum, row, column)");
  check_refused("s->out.value = interpolate(s, spectrum);", "(s, spectrum, column, at)");
  check_refused("s->out.value = rows(spectrum);", "rows(s, NAME)");
  check_refused("s->out.value = normal(s, 0, 1);", "write normal(s)");
  check_refused("s->out.value = uniform(0.5);", "take s first");

  TestModel falling("void model(Sample *s) { s->out.value = interpolate(s, t, 1, 0.5); }",
                    {.tables = {{"t", 2, {1, 0, 0, 0}}}});
  check_message(falling.verdict(), "model.c: ", "sort the table");
}

TEST_CASE("a division that drops its fraction is refused") {
  check_refused("s->out.value = 1/2*s->x[0];", "write 1.0/2");
  check_refused("s->out.value = pow(s->x[0], 1/3);", "write 1.0/3");
  check_refused("s->out.value = 4/3*M_PI;", "write 4.0/3");
  check_refused("s->out.value = exp(-(1/2) * s->x[0]);", "write 1.0/2");
  check_refused("s->out.value += s->x[0] < 0.5 ? 1/3 : 2/3;", "write 1.0/3");
  check_refused("static const double w[] = {1/6, 0.5}; s->out.value = w[0];", "write 1.0/6");
  check_refused("for (int n = 1; n < 9; n++) s->out.value += 1/n;", "write 1.0");
}

TEST_CASE("a constant index outside x is refused") {
  check_refused("s->out.value = s->x[DIM];", "indices start at 0");
  check_refused("s->out.value = s->x[-1];", "before the beginning");
  check_refused("const double *x = s->x; s->out.value = x[1] * x[2];", "has 2 elements");
  check_message(verdict_on_expression("x[0] * x[2]"), "job.toml:4: ", "indices start at 0");
}

TEST_CASE("uninitialised reads and state between samples are refused") {
  check_refused("double sum; for (int i = 0; i < DIM; i++) sum += s->x[i]; s->out.value = sum;",
                "'sum' is uninitialized");
  check_refused("double y; if (s->x[0] < 0.5) y = 1; s->out.value = y;", "uninitialized");
  check_refused("static int calls; s->out.value = calls++;", "'calls' could keep state");
  check_refused("s->out.value = *next++;", "'next' could keep state",
                "const double w[2] = {1, 2}, *next = w;");
  check_refused("names[0] = names[1];", "'names' could keep state",
                "const char *names[] = {\"a\", \"b\"};");
  check_message(verdict_on("++*p;", "int *const p = (int[]){0};"),
                "model.c:1: ", "could keep state");
  check_message(verdict_on("total[0] += 1;", "double total[2];"),
                "model.c:1: ", "could keep state");
}

TEST_CASE("code that would run as a model is loaded or unloaded is refused") {
  for (const char* before :
       {"__attribute__((constructor)) static void start(void) {}",
        "static void end(void) __attribute__((destructor)); static void end(void) {}",
        "static void f(void) {} __attribute__((used, section(\".init_array\"))) void (*const "
        "p)(void) = f;"}) {
    check_message(verdict_on("s->out.value = 1;", before), "model.c:1: ", "outside a sample");
  }
}

TEST_CASE("other C that does not mean what it seems to is refused") {
  check_refused("s->out.value = 0.2 < s->x[0] < 0.5;", "a < b && b < c");
  check_refused("long double y = 1; s->out.value = y;", "use double");
  check_message(verdict_on_expression("x[0]^2"), "job.toml:4: ", "pow(a, b)");
  check_message(verdict_on_expression("x[0]**2"), "job.toml:4: ", "pow(a, b)");
  check_message(verdict_on_expression("0,5 * x[0]"), "job.toml:4: ", "with a point");
  check_message(verdict_on_expression("sin(x[0]"), "job.toml:4: ", "expected ')'");
}

TEST_CASE("legitimate C that resembles a trap is accepted") {
  CHECK(verdict_on(R"(
    double a[5] = {0}, y = 4/2*s->x[0] + s->x[0]*1/2 + (int)(7/2) * 1.0 + 1./2;
    int i, j, n = 5;
    y += a[n/2] + a[5/2] + n/2 * y + (n > 7/2 ? 1 : 0) + sizeof a / sizeof *a;
    for (i = 0, j = 1; i < DIM; i++, j++) y += s->x[i];
    if (DIM > 2) y += s->x[2];
    const double *x = s->x, *moved = s->x, *end = &x[DIM];
    moved++;
    y += x[1] + moved[-1] + end[-1] + (DIM > 2 ? x[2] : 0);
    if (DIM >= 3) y += x[2];
    double whole;
    modf(y, &whole);
    static int never_used;
    typedef const double fixed;
    static fixed weights[] = {1, 2};
    s->out.value = whole + weights[1] + sizeof unused_array;)",
                   "extern int errors; static double unused_array[4]; int verbose, level = 2;") ==
        "accepted");
  CHECK(TestModel("static inline void model(struct Sample *restrict const s) {}").verdict() ==
        "accepted");
  CHECK(verdict_on_expression("albedo * x[1] / 2 + s->x[0] // a comment") == "accepted");
}

void check_cpu_only(std::string_view body, std::string_view above, int line,
                    std::string_view words) {
  check_message(verdict_on(body, above), fmt::format("cpu only: model.c:{}: ", line), words);
}

TEST_CASE("C that OpenCL cannot express gets a note with its line") {
  check_cpu_only("s->out.value = first(w);",
                 "const double w[] = {1}; double first(const double *p) { return *p; }", 3,
                 "by its name");
  check_cpu_only("s->out.value = f(3);", "int f(int n) { return n ? n * f(n - 1) : 1; }", 1,
                 "recursion");
  check_cpu_only("double (*f)(double) = sin; s->out.value = f(1);", "", 3, "pointers to functions");
  check_cpu_only("double a[1 + (int)(9 * s->x[0])]; a[0] = 1;", "", 3, "variable length");
  check_cpu_only("s->out.value = *w();",
                 "const double *w(void) { static const double t[] = {1}; return t; }", 1, "");
  check_cpu_only("assert(s->x[0] > 0);", "#include <assert.h>", 3, "assert");
}

}  // namespace
}  // namespace dicemill

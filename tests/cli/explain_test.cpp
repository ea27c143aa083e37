#include "tests/cli/workspace.hpp"

namespace dicemill {

TEST_CASE("explain says how a model runs, and names the lines that slow it") {
  const Workspace here;
  here.write("job.toml", "[model]\nsource = \"model.c\"\n");
  const auto explained = [&](std::string_view body) {
    here.write("model.c", "void model(Sample *s) {\n" + std::string(body) + "\n}");
    const Finished finished = here.run({"explain", "job.toml"});
    CHECK_MESSAGE(finished.exit.succeeded(), finished.err);
    return finished.out;
  };
  CHECK(contains(explained("s->out.value = exp(uniform(s));"), "is vectorised as a whole"));
  const std::string urn = explained(R"(int seen[365] = {0};
    while (!seen[(int)(365 * uniform(s))]++) s->out.value++;)");
  CHECK(contains(urn, "model.c:3: looks up a place that differs between samples"));
  CHECK(contains(urn, "samples a second across lanes"));
  CHECK(contains(explained("while (uniform(s) < 2) s->out.value++;"), "was not timed"));
}

TEST_CASE("a table may be looked up at a place that a table gives") {
  const Workspace here;
  here.write("next.csv", "0,1\n1,2\n2,7\n");
  here.write("job.toml", R"toml([model]
    expression = "table(s, next, table(s, next, 1, 1), 1) + interpolate(s, next, 1, interpolate(s, next, 1, 0.5))"
    [tables]
    next = "next.csv")toml");
  CHECK(here.result({"run", "job.toml", "--samples", "1000"})["outputs"]["value"]["mean"] == 11.5);
}

}  // namespace dicemill

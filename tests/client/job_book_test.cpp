#include "common/client/open_jobs.hpp"

#include <doctest/doctest.h>

namespace dicemill {
namespace {

struct OpenBook {
  OpenBook() {
    book.open({1, "job"});
    book.add(wire::AddVariant{1, {"cpu"}}, {{"hash", "/model/code"}});
    book.add(wire::Submit{1, 2, "payload", 16, 8, {{0, 2}}});
  }
  bool accept(Range range) { return book.accept({1, 2, range}); }

  OpenJobs book;
};

TEST_CASE_FIXTURE(OpenBook, "a result counts only if none of its items has") {
  CHECK(accept({4, 8}));
  CHECK_FALSE(accept({4, 8}));
  CHECK_FALSE(accept({4, 6}));
  CHECK_FALSE(accept({0, 4}));
  CHECK_FALSE(accept({8, 32}));
  CHECK_FALSE(book.accept({1, 3, {8, 16}}));
}

TEST_CASE_FIXTURE(OpenBook, "a new session asks only for what is missing") {
  accept({8, 16});
  const auto messages = book.restate();
  REQUIRE(messages.size() == 3);
  CHECK(std::get<wire::Submit>(messages[2]).done == std::vector<Range>{{0, 2}, {8, 16}});
  accept({2, 4});
  accept({4, 8});
  CHECK(book.restate().size() == 2);
}

TEST_CASE_FIXTURE(OpenBook, "a new session hears of a wrong device before it hears of any work") {
  book.add(wire::Distrust{1, "ada", "cpu"});
  const auto messages = book.restate();
  REQUIRE(messages.size() == 4);
  CHECK(std::get<wire::Distrust>(messages[1]).worker == "ada");
}

TEST_CASE_FIXTURE(OpenBook, "only an open job's own files are served") {
  CHECK(book.find_file({1, "hash"}) == fs::path("/model/code"));
  CHECK_FALSE(book.find_file({1, "other"}));
  book.close(1);
  CHECK_FALSE(book.find_file({1, "hash"}));
}

}  // namespace
}  // namespace dicemill

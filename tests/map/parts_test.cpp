#include <doctest/doctest.h>
#include <fcntl.h>

#include "base/error.hpp"
#include "client/shipping.hpp"
#include "map/collected.hpp"
#include "map/job_log.hpp"
#include "map/window.hpp"

namespace dicemill {
namespace {

using Texts = std::vector<std::string>;

struct InFolder {
  InFolder() { fs::current_path(inner); }
  InFolder(const InFolder&) = delete;
  InFolder& operator=(const InFolder&) = delete;
  ~InFolder() { fs::current_path(before); }

  static fs::path made(const fs::path& folder) {
    fs::create_directories(folder);
    return folder;
  }

  fs::path before = fs::current_path();
  TemporaryDirectory outer;
  fs::path inner = made(outer.path() / "inner");
};

Texts lines_of(const std::string& bytes) {
  write_file("lines", bytes);
  const Descriptor file(open("lines", O_RDONLY | O_CLOEXEC));
  LineReader reader(file.get(), "the input");
  Texts lines;
  while (!reader.at_end()) {
    reader.read_more();
    while (const auto line = reader.next()) lines.push_back(line->text);
  }
  return lines;
}

TEST_CASE_FIXTURE(InFolder, "lines read the same however they were saved") {
  const Texts expected = {"a b", "", "c"};
  for (const char* bytes : {"a b\n\nc\n", "a b\n\nc", "\357\273\277a b\r\n\r\nc\r\n"}) {
    CHECK(lines_of(bytes) == expected);
  }
  CHECK(lines_of("\357\273\277").empty());
  CHECK(lines_of(std::string(LineReader::longest_line, 'x') + "\r\n").size() == 1);
  CHECK_THROWS_WITH_AS(lines_of("a\n" + std::string(200'000, 'x')), doctest::Contains("line 2"),
                       InputError);
}

TEST_CASE("a line fills its places once, and goes last if it has none") {
  CHECK(command_for({"a", "{#}-{}", "{x}"}, {7, "{#} {}"}) == Texts{"a", "7-{#} {}", "{x}"});
  CHECK(command_for({"a", "{#}"}, {7, "b c"}) == Texts{"a", "7", "b c"});
  CHECK(glob_for("{}.*", {1, "a*"}) == "a\\*.*");
}

TEST_CASE("outputs leave the window in order, also those that waited on disk") {
  LineWindow window;
  for (std::uint64_t line = 5; line <= 8; ++line) window.add({line, "text"});
  const auto output_of = [](std::uint64_t line) {
    return std::string(7U << 20U, 'x') + std::to_string(line);
  };
  for (std::uint64_t line = 8; line >= 5; --line) {
    CHECK_FALSE(window.take());
    window.finish(line, {.out = output_of(line)}, "ada");
  }
  std::uint64_t line = 5;
  while (const auto finished = window.take()) CHECK((finished->output.out == output_of(line++)));
  CHECK(line == 9);
}

TEST_CASE_FIXTURE(InFolder, "a job log cut off at any byte is resumed") {
  const auto complete = [](std::uint64_t last) {
    JobLog log("log", true);
    std::uint64_t skipped = 0;
    for (std::uint64_t line = 1; line <= last; ++line) {
      const Texts command = {"=echo", "\033[2J\t" + std::to_string(line)};
      if (log.look_up(line, command) == JobLog::Past::not_run) {
        log.add({line, command, "", 0, 1, "ada"});
      } else {
        ++skipped;
      }
    }
    log.check_no_more();
    return skipped;
  };
  complete(2);
  const std::string whole = read_file("log");
  CHECK(whole.find('\033') == std::string::npos);
  CHECK(whole.find("\t=") == std::string::npos);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    write_file("log", whole.substr(0, size));
    complete(3);
    CHECK(complete(3) == 3);
  }
  CHECK_THROWS_WITH_AS(complete(2), doctest::Contains("ends before its line 3"), InputError);
  CHECK_THROWS_WITH_AS(JobLog("log", false), doctest::Contains("--resume"), InputError);
  CHECK_THROWS_WITH_AS(JobLog("log", true).look_up(1, {"other"}),
                       doctest::Contains("another command"), InputError);
  write_file("notes", "my notes");
  CHECK_THROWS_WITH_AS(JobLog("notes", true), doctest::Contains("header"), InputError);
}

TEST_CASE_FIXTURE(InFolder, "a collected file stays in the folder, and destroys nothing") {
  const auto save = [](const std::string& name, const std::string& bytes) {
    save_collected({name, false, bytes}, {3, "x"}, {"*"}, log_nothing);
  };
  write_file(outer.path() / "secret", "kept");
  fs::create_symlink(outer.path(), "up");
  fs::create_symlink(outer.path() / "secret", "link");
  for (const std::string& name :
       Texts{"../secret", outer.path() / "secret", "up/secret", ".profile", ""}) {
    CHECK_THROWS_AS(save(name, "lost"), Error);
  }
  save("link", "new");
  CHECK(read_file(outer.path() / "secret") == "kept");
  for (const char* bytes : {"one", "two", "two"}) save("out/a", bytes);
  CHECK(read_file("out/a") == "two");
  CHECK(read_file("out/a.~3~") == "one");
  CHECK_FALSE(fs::exists("out/a.~4~"));
}

TEST_CASE_FIXTURE(InFolder, "only a link that the user names ships what lies outside") {
  write_file(outer.path() / "secret", "");
  write_file(made("data") / "a", "");
  CHECK(files_to_ship(".", {"./data/"}).begin()->first == "files/data/a");
  for (const char* name : {"../secret", "missing", ""}) {
    CHECK_THROWS_AS(files_to_ship(".", {name}), InputError);
  }
  fs::create_symlink(outer.path() / "secret", "data/link");
  CHECK_THROWS_WITH_AS(files_to_ship(".", {"data"}), doctest::Contains("outside"), InputError);
  CHECK(files_to_ship(".", {"data", "data/link"}).size() == 2);
  fs::create_symlink(".", made("loop") / "self");
  CHECK_THROWS_WITH_AS(files_to_ship(".", {"loop"}), doctest::Contains("holds it"), InputError);
}

}  // namespace
}  // namespace dicemill

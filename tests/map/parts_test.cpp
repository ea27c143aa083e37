#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>

#include "api/map/collected.hpp"
#include "api/map/job_log.hpp"
#include "api/map/line_writer.hpp"
#include "common/base/error.hpp"
#include "common/base/os/process.hpp"
#include "common/client/shipping.hpp"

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

// The arguments as a worker gets them.
Texts filled(const Texts& command, const std::string& text,
             const std::optional<std::string>& separator = std::nullopt) {
  return unpack_command(CommandTemplate(command, {}, separator).input({7, text})).arguments;
}

TEST_CASE("a line fills its places once, and goes last if it has none") {
  CHECK(filled({"a", "{#}-{}", "{x}"}, "{#} {}") == Texts{"a", "7-{#} {}", "{x}"});
  CHECK(filled({"a", "{#}"}, "b c") == Texts{"a", "7", "b c"});
  CHECK(filled({"a", "{.}"}, "{/} {}.x") == Texts{"a", "{/} {}"});
  CHECK(CommandTemplate({"a"}, {"{}.*", "{/.}"}, {}).globs({1, "a*"}) == Texts{"a\\*.*", "a\\*"});
}

// The expected words are those of GNU parallel 20221122.
TEST_CASE("the parts of a path, and columns, are those of GNU parallel") {
  const Texts parts = {"{.}", "{/}", "{//}", "{/.}"};
  CHECK(filled(parts, "a/b.c.d") == Texts{"a/b.c", "b.c.d", "a", "b.c"});
  CHECK(filled(parts, "a.b/c") == Texts{"a.b/c", "c", "a.b", "c"});
  CHECK(filled(parts, "/a") == Texts{"/a", "a", "/", "a"});
  CHECK(filled(parts, "a//b/") == Texts{"a//b/", "", "a", ""});
  CHECK(filled(parts, ".bashrc") == Texts{"", ".bashrc", ".", ""});
  CHECK(filled(parts, "") == Texts{"", "", ".", ""});

  CHECK(filled({"{2}", "{-1}", "{4}", "{1.}", "{2/}", "{2//}", "{-2/.}"}, "a.x , b/c.y,d", ",") ==
        Texts{"b/c.y", "d", "", "a", "c.y", "b", "c"});
  CHECK(filled({"x{}y"}, "a,b,", ",") == Texts{"xa", "b", "y"});
  CHECK(filled({"p"}, "a b\t\tc", "\\t") == Texts{"p", "a b", "", "c"});
  CHECK(filled({"p"}, " a" + std::string(100'000, ' ') + "b", " +") == Texts{"p", "", "a", "b"});
  CHECK(filled({"p", "{1}", "--to=out/{1/}"}, "a/b,c") == Texts{"p", "a/b,c", "--to=out/b,c"});
  CHECK(filled({"p", "out-{1}.csv"}, "a") == Texts{"p", "out-a.csv"});
}

TEST_CASE("braces that belong to a pattern, a format or a shell stay") {
  for (const char* word : {"a{2}", "[0-9]{1}", "{0} {2} {1}", "echo ${1}", "{1,2}", "{print $1}"}) {
    CHECK(filled({"p", word}, "x") == Texts{"p", word, "x"});
  }
  CHECK(filled({"awk", "{1}", "{}"}, "x") == Texts{"awk", "{1}", "x"});
  CHECK(filled({"${1}", "{2}"}, "a|b", "|") == Texts{"${1}", "b"});
  for (const char* separator : {"", "||", "(a", " *"}) {
    CHECK_THROWS_AS(CommandTemplate({"p"}, {}, separator), InputError);
  }
}

TEST_CASE("outputs of any bytes are read back in turn, and one that is cut short is refused") {
  const std::string binary("\0\377\n", 3);
  std::string packed;
  pack_output({"exit status 3", 12, binary, "", {{"a/b", true, binary}}}, packed);
  const std::size_t first_size = packed.size();
  pack_output({.err = "second"}, packed);

  std::string_view rest = packed;
  const MapOutput first = unpack_output(rest);
  CHECK(first.failure == "exit status 3");
  CHECK(first.microseconds == 12);
  CHECK(first.out == binary);
  REQUIRE(first.files.size() == 1);
  CHECK(first.files[0].name == "a/b");
  CHECK(first.files[0].executable);
  CHECK(first.files[0].bytes == binary);
  CHECK(unpack_output(rest).err == "second");
  CHECK(rest.empty());

  for (std::size_t size = 0; size < first_size; ++size) {
    rest = std::string_view(packed).substr(0, size);
    CHECK_THROWS_AS(unpack_output(rest), Error);
  }
  CHECK_THROWS_AS(unpack_command(packed), Error);
  CHECK_THROWS_AS(unpack_command(pack_command({})), Error);
}

Spool::Key result_key(std::uint64_t number) { return {Spool::Kind::result, number}; }

TEST_CASE("a spool gives back what has outgrown its memory") {
  const auto bytes_of = [](std::uint64_t line) {
    return std::string(7U << 20U, 'x') + std::to_string(line);
  };
  Spool spool;
  for (std::uint64_t line = 4; line > 0; --line) spool.put(result_key(line), bytes_of(line));
  for (std::uint64_t line = 1; line <= 4; ++line) {
    CHECK((spool.get(result_key(line)) == bytes_of(line)));
    spool.erase(result_key(line));
  }
  CHECK(spool.empty());
}

TEST_CASE_FIXTURE(InFolder, "a spool cut off at any byte has its whole records, and no others") {
  {
    Spool spool("spool");
    for (const std::uint64_t line : {1U, 2U, 3U}) spool.put(result_key(line), "old");
    spool.erase(result_key(2));
    spool.atomically([&] {
      spool.put(result_key(4), "both");
      spool.put(result_key(6), "or none");
    });
  }
  const fs::path segment = *fs::directory_iterator("spool");
  const std::string whole = read_file(segment);
  for (std::size_t size = whole.rfind("old") + 3; size <= whole.size(); ++size) {
    write_file(made("spool") / segment.filename(), whole.substr(0, size));
    Spool("spool").put(result_key(3), "new");
    Spool spool("spool");
    CHECK(spool.get(result_key(1)) + spool.get(result_key(3)) == "oldnew");
    CHECK_FALSE(spool.has(result_key(2)));
    CHECK(spool.has(result_key(4)) == (size == whole.size()));
    spool.put(result_key(5), std::string(size == whole.size() ? 2U << 20U : 0, 'x'));
    spool.clear();
  }
  CHECK_FALSE(fs::exists("spool"));
}

/// Line 1 is in the spool, and each call of `write` is a process that writes it out.
struct TornOutput : InFolder {
  TornOutput() { line.store(spool, true); }

  void write(const char* out_name, const char* err_name) {
    const Descriptor out(open(out_name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    const Descriptor err(open(err_name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    OutputWriter writer(spool, -1, out.get(), err.get());
    writer.complete_torn_lines([this](const std::string&) { ++notes; });
    writer.write(line);
  }

  // The mark is then that of standard output.
  void write_only_output() {
    const Descriptor out(open("out", O_WRONLY | O_APPEND | O_CLOEXEC));
    OutputWriter(spool, -1, out.get()).write({.number = 1, .output = {.out = line.output.out}});
  }

  Spool spool{"spool"};
  FinishedLine line{.number = 1, .output = {.out = "output\n", .err = "errors\n"}};
  int notes = 0;
};

TEST_CASE_FIXTURE(TornOutput, "output that was cut off at any byte is completed") {
  const std::string whole = "before\noutput\nerrors\n";
  for (std::size_t size = 7; size <= whole.size(); ++size) {
    spool.erase({Spool::Kind::output_mark, 1});
    write_file("out", "before\n");
    if (size <= 14) {
      write_only_output();
    } else {
      write("out", "out");
    }
    fs::resize_file("out", size);
    write("out", "out");
    CHECK(read_file("out") == whole);
  }
  CHECK(notes == 0);
}

TEST_CASE_FIXTURE(TornOutput, "a file that is not as it was left keeps all, and gets the line") {
  for (const std::string now : {"before\nouch, my notes", "short", ""}) {
    spool.erase({Spool::Kind::output_mark, 1});
    write_file("out", "before\n");
    write_only_output();
    write_file("out", now);
    write("out", "err");
    CHECK(read_file("out") == now + "output\n");
  }
  CHECK(notes == 2);
}

TEST_CASE_FIXTURE(InFolder, "a pipe gets the rest of a line that it had begun to take") {
  Spool spool("spool");
  FinishedLine line{.number = 1};
  for (int number = 0; number < 20'000; ++number) line.output.out += std::to_string(number);
  const Pipe pipe;
  const Pipe stop;
  fcntl(pipe.write_end.get(), F_SETPIPE_SZ, 4096);
  write_all(stop.write_end.get(), "!");
  std::string taken;
  for (bool is_whole = false; !is_whole;) {
    try {
      OutputWriter(spool, stop.read_end.get(), pipe.write_end.get()).write(line);
      is_whole = true;
    } catch (const MapEnded&) {
      REQUIRE(taken.size() < line.output.out.size());
    }
    std::string part(1U << 16U, '\0');
    part.resize(static_cast<std::size_t>(read(pipe.read_end.get(), part.data(), part.size())));
    taken += part;
  }
  CHECK((taken == line.output.out));
}

TEST_CASE_FIXTURE(InFolder, "a job log cut off at any byte is resumed") {
  const auto complete = [](std::uint64_t last) {
    JobLog log("log", true);
    std::uint64_t skipped = 0;
    for (std::uint64_t line = 1; line <= last; ++line) {
      const Texts command = {"=echo", "\033[2J\t" + std::to_string(line)};
      if (!log.look_up(line, command)) {
        log.add({line, command, "", 0, 1, "ada"});
      } else {
        ++skipped;
      }
    }
    log.check_ends_by(last);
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

TEST_CASE_FIXTURE(InFolder, "a line's last row counts, in whatever order the rows came") {
  {
    JobLog log("log", false);
    log.add({1, {"a"}, "exit status 1", 0, 1, "ada"});
    log.add({4, {"a"}, "exit status 1", 0, 1, "ada"});
    log.add({1, {"a"}, "", 0, 2, "ada"});
    log.add({3, {"a"}, "", 0, 1, "ada"});
    log.add({5, {"a"}, "", 0, 1, "ada"});
  }
  JobLog log("log", true);
  std::string results;
  for (std::uint64_t line = 1; line <= 6; ++line) {
    const auto past = log.look_up(line, {"a"});
    results += !past ? "none " : past->failed ? "failed " : "ok ";
  }
  CHECK(results == "ok none ok failed ok none ");
}

TEST_CASE_FIXTURE(InFolder, "a collected file stays in the folder, and destroys nothing") {
  const auto save = [](const std::string& name, const std::string& bytes) {
    save_collected({name, false, bytes}, 3, {"*"}, "tag", log_nothing);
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

TEST_CASE_FIXTURE(InFolder, "a collected file that finds no room stays in the spool, unlogged") {
  const MapOptions options{{.job_log = "log"}, CommandTemplate({"a"}, {"big"}, {})};
  JobLog log("log", false);
  Spool spool("spool");
  const std::string bytes(9000, 'x');
  FinishedLine{1, {"a", "b"}, {"big"}, 1, "ada", {.files = {{"big", false, bytes}}}}.store(spool,
                                                                                           true);
  LineWriter writer(options, spool, &log);

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{4096, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_THROWS_WITH_AS(writer.write({1, "b"}), doctest::Contains("cannot save big"), Error);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(read_file("log").empty());
  CHECK(writer.write({1, "b"}));
  CHECK((read_file("big") == bytes));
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

#include "sampler/job/python_process.hpp"

#include <sys/socket.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "common/base/os/process.hpp"
#include "common/client/private_farm.hpp"
#include "sampler/store/job_json.hpp"

namespace dicemill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, name, columns, cells, depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobFunction, file, name, place, integers, has_scalar_x,
                                   names_outputs)

namespace {

constexpr const char* question_file = "/proc/self/fd/3";
constexpr int answer_descriptor = 4;

nlohmann::json whole_job(const Job& job) {
  return {{"job", job_to_json(job)},
          {"source", job.model.source.string()},
          {"tables", job.model.tables}};
}

Job job_in(const nlohmann::json& message) {
  Job job = job_from_json(message.at("job").get<std::string>());
  job.model.source = message.at("source").get<std::string>();
  message.at("tables").get_to(job.model.tables);
  return job;
}

std::string packed_message(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(message, bytes);
  return bytes;
}

/// It writes any answer to a file. Then it says on a socket why it failed, or nothing, up to a zero
/// byte. It ends when the socket does.
class PythonProcess {
 public:
  PythonProcess(const Words& arguments, std::string_view question) {
    const char* chosen = std::getenv("DICEMILL_PYTHON");
    const std::string python = chosen != nullptr ? chosen : "python3";
    write_all(question_.descriptor(), question);
    SocketPair line;
    try {
      // What the user's file prints must not land among the results.
      child_.emplace(Command{.arguments = Words{python, "-m", "dicemill.for_command"} + arguments,
                             .descriptors = {-1, 2, 2, question_.descriptor(), answer_.descriptor(),
                                             line.theirs.get()},
                             .outlives_thread = true});
    } catch (const StartError& error) {
      throw_no_python(error.what());
    }
    line.theirs = Descriptor();
    line_ = std::move(line.ours);
    const std::optional<std::string> failure = read_to_zero(line_.get());
    if (!failure)
      throw_no_python(fmt::format("{} ended with {}", python, child_->wait().describe()));
    if (!failure->empty()) throw InputError("{}", *failure);
  }
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;

  /// It has temporary files to remove.
  ~PythonProcess() {
    shutdown(line_.get(), SHUT_RDWR);
    if (child_) child_->wait();
  }

  [[nodiscard]] std::string answer() const { return answer_.text(); }

 private:
  [[noreturn]] static void throw_no_python(std::string_view cause) {
    throw Error(
        "the job's model is a Python function, but {}; install Dicemill's wheel there, or name a "
        "Python that has it in DICEMILL_PYTHON",
        cause);
  }

  Capture question_, answer_;
  Descriptor line_;
  std::optional<Child> child_;
};

}  // namespace

void make_model_in_python(Job& job, const JobFunction& function) {
  nlohmann::json message = whole_job(job);
  message["function"] = function;
  const PythonProcess python({"make"}, packed_message(message));
  job = job_in(nlohmann::json::from_msgpack(python.answer()));
}

void answer_with_model(const ModelMaker& make_model) {
  const auto message = nlohmann::json::from_msgpack(read_file(question_file));
  Job job = job_in(message);
  make_model(job, message.at("function").get<JobFunction>());
  write_all(answer_descriptor, packed_message(whole_job(job)));
}

std::shared_ptr<void> ready_in_python(const fs::path& folder, bool is_remote) {
  return std::make_shared<PythonProcess>(Words{is_remote ? "remote" : "local", folder}, "");
}

}  // namespace dicemill

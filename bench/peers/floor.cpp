// The floor: what libzmq and CURVE cost by themselves, in a broker with no leases, no heartbeats
// and no limits. This process is the client, and starts copies of itself as broker and workers.
#include <sys/epoll.h>
#include <sys/resource.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <memory>
#include <numeric>
#include <random>
#include <zmq.hpp>

#include "bench/peers/workload.hpp"
#include "common/base/os/process.hpp"

namespace dicemill::peers {
namespace {

constexpr const char* floor_usage = "usage: bench/run floor tasks | scatter N";

constexpr std::uint32_t scatter_window = 64;
constexpr std::size_t scatter_bytes = 18'000;
constexpr int most_connections = 10'000;

/// Begins every message; an array of tasks, data or answers follows. They share one frame, since
/// CURVE encrypts each frame separately.
struct Header {
  enum class Kind : std::uint32_t { client_hello, worker_hello, task, addressed_task, answer };
  Kind kind = Kind::task;
  /// By kind: how many workers to wait for, how many batches a worker holds at once, or which
  /// worker the data are for.
  std::uint32_t count = 0;
};
using Kind = Header::Kind;

Header header_of(const zmq::message_t& message) {
  Header header;
  if (message.size() < sizeof header) throw Error("a message is cut short");
  std::memcpy(&header, message.data(), sizeof header);
  return header;
}

template <typename Item>
std::vector<Item> items_of(const zmq::message_t& message) {
  std::vector<Item> items((message.size() - sizeof(Header)) / sizeof(Item));
  std::memcpy(items.data(), message.data<char>() + sizeof(Header), items.size() * sizeof(Item));
  return items;
}

void send_message(zmq::socket_t& socket, const Header& header, zmq::const_buffer body = {}) {
  zmq::message_t message(sizeof header + body.size());
  std::memcpy(message.data(), &header, sizeof header);
  if (body.size() > 0) std::memcpy(message.data<char>() + sizeof header, body.data(), body.size());
  socket.send(message, zmq::send_flags::none);
}

zmq::message_t next_frame(zmq::socket_t& socket) {
  zmq::message_t frame;
  if (!socket.recv(frame)) throw Error("no answer came for 20 s");
  return frame;
}

struct KeyPair {
  KeyPair() {
    if (zmq_curve_keypair(open.data(), secret.data()) != 0) throw zmq::error_t();
  }
  std::array<char, 41> open{};
  std::array<char, 41> secret{};
};

/// The windows already limit the queues. A high-water mark would only risk dropping messages.
zmq::socket_t unbounded_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  return socket;
}

zmq::socket_t dealer(zmq::context_t& context, const std::string& address, const std::string& key) {
  static const KeyPair own;
  zmq::socket_t socket = unbounded_socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::curve_serverkey, key);
  socket.set(zmq::sockopt::curve_publickey, own.open.data());
  socket.set(zmq::sockopt::curve_secretkey, own.secret.data());
  socket.connect(address);
  return socket;
}

/// Hands each batch to a worker with room in its window, and the answers to the one client.
class FloorBroker {
 public:
  /// Prints the address and the public key.
  FloorBroker() {
    const KeyPair keys;
    socket_.set(zmq::sockopt::curve_server, true);
    socket_.set(zmq::sockopt::curve_secretkey, keys.secret.data());
    socket_.set(zmq::sockopt::backlog, most_connections);
    socket_.bind("tcp://127.0.0.1:*");
    fmt::print("{} {}\n", socket_.get(zmq::sockopt::last_endpoint), keys.open.data());
    std::fflush(stdout);
  }

  [[noreturn]] void run() {
    while (true) {
      const std::string sender = next_frame(socket_).to_string();
      handle(sender, next_frame(socket_));
      for (; !tasks_.empty() && !credits_.empty(); tasks_.pop_front(), credits_.pop_front()) {
        forward(credits_.front(), tasks_.front());
      }
    }
  }

 private:
  void handle(const std::string& sender, zmq::message_t message) {
    const Header header = header_of(message);
    switch (header.kind) {
      case Kind::client_hello:
        client_ = sender;
        awaited_ = header.count;
        return greet_if_complete(message);
      case Kind::worker_hello:
        workers_.push_back(sender);
        window_ = header.count;
        return greet_if_complete(message);
      case Kind::task:
        return tasks_.push_back(std::move(message));
      case Kind::addressed_task:
        return forward(workers_.at(header.count), message);
      case Kind::answer:
        if (window_ > 0) credits_.push_back(sender);
        return forward(client_, message);
    }
  }

  void greet_if_complete(zmq::message_t& hello) {
    if (workers_.size() != awaited_) return;
    for (std::uint32_t i = 0; i < window_; ++i) {
      credits_.insert(credits_.end(), workers_.begin(), workers_.end());
    }
    forward(client_, hello);
  }

  void forward(const std::string& peer, zmq::message_t& message) {
    socket_.send(zmq::buffer(peer), zmq::send_flags::sndmore);
    socket_.send(message, zmq::send_flags::none);
  }

  zmq::context_t context_;
  zmq::socket_t socket_ = unbounded_socket(context_, zmq::socket_type::router);
  std::string client_;
  std::vector<std::string> workers_;
  std::size_t awaited_ = 0;
  std::uint32_t window_ = 0;
  std::deque<std::string> credits_;
  std::deque<zmq::message_t> tasks_;
};

[[noreturn]] void work(const std::string& address, const std::string& key, std::uint32_t window) {
  zmq::context_t context;
  zmq::socket_t socket = dealer(context, address, key);
  send_message(socket, {.kind = Kind::worker_hello, .count = window});
  std::vector<std::uint64_t> answers;
  while (true) {
    const std::vector<Task> tasks = items_of<Task>(next_frame(socket));
    answers.resize(tasks.size());
    std::transform(tasks.begin(), tasks.end(), answers.begin(), perform);
    send_message(socket, {.kind = Kind::answer}, zmq::buffer(answers));
  }
}

/// Many connections in one process. Each acknowledges its data with their last eight bytes.
[[noreturn]] void acknowledge(const std::string& address, const std::string& key, int count) {
  zmq::context_t context(1, count + 1);
  const Descriptor watched(epoll_create1(EPOLL_CLOEXEC));
  std::vector<zmq::socket_t> sockets;
  // A socket's descriptor signals again only after a receive has found nothing.
  const auto drain = [](zmq::socket_t& socket) {
    for (zmq::message_t data; socket.recv(data, zmq::recv_flags::dontwait);) {
      if (data.size() != sizeof(Header) + scatter_bytes) throw Error("the data are cut short");
      send_message(socket, {.kind = Kind::answer}, {data.data<char>() + data.size() - 8, 8});
    }
  };
  for (int i = 0; i < count; ++i) {
    zmq::socket_t& socket = sockets.emplace_back(dealer(context, address, key));
    epoll_event event{.events = EPOLLIN, .data = {.fd = i}};
    epoll_ctl(watched.get(), EPOLL_CTL_ADD, socket.get(zmq::sockopt::fd), &event);
    send_message(socket, {.kind = Kind::worker_hello});
    drain(socket);
  }
  std::array<epoll_event, 256> events{};
  while (true) {
    const int ready = epoll_wait(watched.get(), events.data(), events.size(), -1);
    for (int i = 0; i < ready; ++i) drain(sockets[events[i].data.fd]);
  }
}

class FloorFarm {
 public:
  /// Starts the broker and the workers' processes, and waits for all their connections.
  FloorFarm(const std::string& role, int processes, std::uint32_t argument,
            std::uint32_t connections) {
    Pipe pipe;
    children_.emplace_back(Command{.arguments = {own_program(), "--broker"},
                                   .descriptors = {-1, pipe.write_end.get(), 2}});
    pipe.write_end = Descriptor();
    std::array<char, 256> line{};
    if (read(pipe.read_end.get(), line.data(), line.size() - 1) <= 0) throw Error("no broker");
    const std::string said = line.data();
    const std::string address = said.substr(0, said.find(' '));
    const std::string key = said.substr(address.size() + 1, 40);
    for (int i = 0; i < processes; ++i) {
      children_.emplace_back(
          Command{.arguments = {own_program(), role, address, key, std::to_string(argument)}});
    }
    socket_ = dealer(context_, address, key);
    socket_.set(zmq::sockopt::rcvtimeo, 20'000);
    send_message(socket_, {.kind = Kind::client_hello, .count = connections});
    next_frame(socket_);
  }

  void submit(const std::vector<Task>& batch) {
    send_message(socket_, {.kind = Kind::task}, zmq::buffer(batch));
  }

  void submit_to(std::uint32_t worker, const std::uint64_t* data) {
    send_message(socket_, {.kind = Kind::addressed_task, .count = worker}, {data, scatter_bytes});
  }

  Answers next_answers() {
    const auto numbers = items_of<std::uint64_t>(next_frame(socket_));
    return {numbers.size(), std::reduce(numbers.begin(), numbers.end())};
  }

 private:
  std::list<Child> children_;
  zmq::context_t context_;
  zmq::socket_t socket_;
};

std::string measure_scatter(std::uint32_t count) {
  constexpr std::size_t words = scatter_bytes / 8;
  std::vector<std::uint64_t> data(count * words);
  std::generate(data.begin(), data.end(), std::mt19937_64());
  FloorFarm farm("--connections", 1, count, count);
  const double seconds = median_seconds([&] {
    std::uint64_t owed = 0;
    for (std::uint32_t sent = 0, answered = 0; answered < count; ++answered) {
      for (; sent < count && sent - answered < scatter_window; ++sent) {
        owed += ++data[(sent + 1) * words - 1];
        farm.submit_to(sent, &data[sent * words]);
      }
      owed -= farm.next_answers().sum;
    }
    if (owed != 0) throw Error("the acknowledgements do not match the data");
  });
  return fmt::format(R"({{"microseconds_per_worker": {:.2f}}})", seconds / count * 1e6);
}

std::unique_ptr<FloorFarm> farm_for(const Stream& stream) {
  // The workers hold half of the batches, and the broker has the other half ready for them.
  const std::uint32_t window = std::max(1U, stream.batches / 2 / worker_count);
  return std::make_unique<FloorFarm>("--worker", worker_count, window, worker_count);
}

std::string run_floor(const std::vector<std::string>& words) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  if (words.size() == 1 && words[0] == "--broker") FloorBroker().run();
  if (words.size() == 4 && words[0] == "--worker") work(words[1], words[2], std::stoi(words[3]));
  if (words.size() == 4 && words[0] == "--connections") {
    acknowledge(words[1], words[2], std::stoi(words[3]));
  }
  if (words.size() == 1 && words[0] == "tasks") return measure_tasks(farm_for);
  if (words.size() != 2 || words[0] != "scatter") throw Error("{}", floor_usage);
  const int count = std::atoi(words[1].c_str());
  if (count < 1 || count > most_connections || std::to_string(count) != words[1]) {
    throw Error("N must be a whole number from 1 to {}", most_connections);
  }
  return measure_scatter(count);
}

}  // namespace
}  // namespace dicemill::peers

int main(int argc, char** argv) {
  try {
    std::puts(dicemill::peers::run_floor({argv + 1, argv + argc}).c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

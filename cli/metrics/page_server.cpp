#include "cli/metrics/page_server.hpp"

#include <thread>
#include <utility>  // which Debian's Asio needs, and does not include

// One thread runs all handlers, and ThreadSanitizer cannot build fences.
#define BOOST_ASIO_DISABLE_FENCED_BLOCK
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "common/base/error.hpp"

namespace dicemill {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;
using Page = std::function<std::string()>;

constexpr auto patience_with_client = std::chrono::seconds(10);

/// One request and its answer, after which the connection closes.
struct Exchange {
  explicit Exchange(tcp::socket socket) : stream(std::move(socket)) {}

  void compose(const Page& page) {
    const auto path = request.target().substr(0, request.target().find('?'));
    const bool is_head = request.method() == http::verb::head;
    const bool is_page =
        (is_head || request.method() == http::verb::get) && (path == "/metrics" || path == "/");
    response = {is_page ? http::status::ok : http::status::not_found, request.version(),
                is_page ? page() : "Only GET /metrics is served here.\n"};
    response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response.set("X-Content-Type-Options", "nosniff");
    response.keep_alive(false);
    response.prepare_payload();
    if (is_head) response.body().clear();
  }

  boost::beast::tcp_stream stream;
  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

void answer(tcp::socket socket, const Page& page) {
  const auto exchange = std::make_shared<Exchange>(std::move(socket));
  exchange->stream.expires_after(patience_with_client);
  http::async_read(exchange->stream, exchange->buffer, exchange->request,
                   [exchange, &page](error_code error, std::size_t /*bytes*/) {
                     if (error) return;
                     exchange->compose(page);
                     http::async_write(exchange->stream, exchange->response,
                                       [exchange](error_code, std::size_t) {});
                   });
}

tcp::endpoint endpoint_of(const Address& address, boost::asio::io_context& context) {
  if (address.host == "*") return {tcp::v4(), address.port};
  return *tcp::resolver(context).resolve(address.host, std::to_string(address.port)).begin();
}

}  // namespace

struct PageServer::State {
  State(const Address& address, Page its_page)
      : page(std::move(its_page)), acceptor(context, endpoint_of(address, context)) {}

  void accept() {
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) answer(std::move(socket), page);
      // Out of descriptors, it would fail again at once.
      if (error) std::this_thread::sleep_for(std::chrono::milliseconds(100));
      accept();
    });
  }

  Page page;
  boost::asio::io_context context;
  tcp::acceptor acceptor;
  std::jthread thread;
};

PageServer::PageServer(const Address& address, Page page) {
  try {
    state_ = std::make_unique<State>(address, std::move(page));
  } catch (const boost::system::system_error& error) {
    throw Error("cannot listen on {}: {}; choose another place with --listen HOST:PORT",
                address.text(), error.code().message());
  }
  state_->accept();
  state_->thread = std::jthread([this] { state_->context.run(); });
}

PageServer::~PageServer() {
  state_->context.stop();
  state_->thread.join();
}

}  // namespace dicemill

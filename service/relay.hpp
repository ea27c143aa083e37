#pragma once

#include <list>

#include "common/protocol/transport/dialer.hpp"
#include "common/protocol/transport/message_stream.hpp"

namespace dicemill {

/// Carries one job's messages between its sandbox, which has neither a network nor a token, and the
/// broker. It opens each session in the name of the job's person, so that the broker grants the job
/// that person's share and rights, and no more.
class Relay {
 public:
  /// `socket` is the other end of the job's `relay_socket`.
  Relay(Network& network, Token token, const wire::KeptJob& job, Descriptor socket);

  /// Never waits.
  void serve();
  void add_to(Waiting& waiting);
  /// Makes the job's end of the socket readable.
  void ask_to_stop() const;

 private:
  struct Connection {
    Connection(Network& network, const Token& token, Port its_port, Descriptor socket);

    Port port;
    MessageStream inside;
    Dialer outside;
  };

  void accept();
  /// False once either side has hung up.
  bool carry(Connection& connection);
  bool send_out(Connection& connection, std::string_view frame) const;

  Network& network_;
  Token token_;
  std::string id_;
  std::string person_;
  Descriptor socket_;
  std::list<Connection> connections_;
  /// A turn has ended before all was carried.
  bool has_more_ = false;
};

}  // namespace dicemill

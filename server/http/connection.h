#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/http/asio.h"
#include "server/http/exchange.h"
#include "server/rpc/admission.h"

namespace pith::server {

// Serves one socket's requests, one after another, and keeps itself alive until that closes. Every
// wait for the caller has a time limit. Only for the thread of the socket's io_context.
class HttpConnection {
 public:
  struct Options {
    HttpHandler& handler;
    std::chrono::duration<double> patience;
    std::shared_ptr<asio::ssl::context> tls;  // Null for plain text.
    std::string address;                      // The caller's, as in Caller::peer.
    Admission::Ticket ticket;
    std::function<void(HttpConnection*)> on_destroyed;
  };

  static std::shared_ptr<HttpConnection> Start(Tcp::socket socket, Options options);
  virtual ~HttpConnection() = default;

  // Closes it now if it is between requests, and otherwise after the response.
  virtual void CloseWhenIdle() = 0;
  virtual void Close() = 0;
};

}  // namespace pith::server

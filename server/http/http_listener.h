// The HTTP port. It runs on Boost.Beast, whose connections share one thread: a slow caller costs a
// socket and no more.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "server/http/exchange.h"
#include "server/rpc/admission.h"
#include "server/rpc/tls_files.h"

namespace pith::server {

class HttpListener {
 public:
  // What it refers to must outlive the listener.
  struct Options {
    std::string address;
    HttpHandler& handler;
    Admission& connections;
    std::chrono::duration<double> patience;
    // The files in force, or null for plain text.
    std::function<std::shared_ptr<const TlsFiles>()> tls_files;
    std::function<void()> on_refused_connection;
  };

  static absl::StatusOr<std::unique_ptr<HttpListener>> Open(Options options);
  // Waits until every connection has closed. Call Stop() first.
  virtual ~HttpListener() = default;

  virtual int port() const = 0;
  // Takes no more connections. Each closes after its response, or at the latest after `grace`.
  virtual void Stop(std::chrono::duration<double> grace) = 0;
  // Waits until they all have, or until `deadline`.
  virtual void Wait(std::chrono::system_clock::time_point deadline) const = 0;
};

}  // namespace pith::server

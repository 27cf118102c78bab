#include "server/http/http_listener.h"

#include <set>
#include <thread>
#include <utility>

#include <absl/strings/strip.h>
#include <absl/synchronization/notification.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "server/http/connection.h"
#include "server/http/tls.h"

namespace pith::server {
namespace {

// As gRPC spells it, so that a caller has one name and one share on both ports.
std::string PeerName(asio::ip::address address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  return address.is_v4() ? Cat("ipv4:", address.to_string())
                         : Cat("ipv6:%5B", address.to_string(), "%5D");
}

class BeastListener final : public HttpListener {
 public:
  // Throws if it cannot listen.
  explicit BeastListener(Options options) : options_(std::move(options)) {
    const std::size_t colon = options_.address.rfind(':');
    const std::string name = options_.address.substr(0, colon);
    const std::string host(absl::StripSuffix(absl::StripPrefix(name, "["), "]"));
    const auto found = Tcp::resolver(io_).resolve(host, options_.address.substr(colon + 1));
    acceptor_ = Tcp::acceptor(io_, found.begin()->endpoint());
    port_ = acceptor_.local_endpoint().port();
    Accept();
    thread_ = std::jthread([this] {
      // An exception, as for lack of memory, ends only the connection whose handler threw it.
      while (!LogFailureOf([this] {
        io_.run();
        return absl::OkStatus();
      })) {
      }
      ended_.Notify();
    });
  }

  int port() const override { return port_; }

  void Stop(std::chrono::duration<double> grace) override {
    asio::post(io_, [this, grace] {
      acceptor_.close();
      timer_.expires_after(std::chrono::duration_cast<std::chrono::nanoseconds>(grace));
      if (open_.empty()) return;
      timer_.async_wait([this](const AsioError& /*cancelled*/) {
        for (HttpConnection* connection : open_) connection->Close();
      });
      for (HttpConnection* connection : open_) connection->CloseWhenIdle();
    });
  }

  void Wait(std::chrono::system_clock::time_point deadline) const override {
    ended_.WaitForNotificationWithDeadline(absl::FromChrono(deadline));
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](const AsioError& error, Tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (!error) {
        Accept();
        return Serve(std::move(socket));
      }
      // Most likely there are no descriptors left, and trying again at once would spin.
      constexpr std::chrono::milliseconds kPause(100);
      timer_.expires_after(kPause);
      timer_.async_wait([this](const AsioError& /*cancelled*/) { Accept(); });
      options_.on_refused_connection();
    });
  }

  void Serve(Tcp::socket socket) {
    AsioError error;
    std::string address = PeerName(socket.remote_endpoint(error).address());
    if (error || socket.set_option(Tcp::no_delay(true), error)) return;
    absl::StatusOr<Admission::Ticket> ticket = options_.connections.Admit(address);
    if (!ticket.ok()) return options_.on_refused_connection();
    if (auto files = options_.tls_files(); files != tls_files_) {
      tls_files_ = std::move(files);
      LogFailureOf([this] {
        tls_ = MakeTlsContext(*tls_files_);
        return absl::OkStatus();
      });
    }
    if (tls_files_ && !tls_) return;
    const auto forget = [this](HttpConnection* connection) {
      open_.erase(connection);
      if (open_.empty() && !acceptor_.is_open()) timer_.cancel();
    };
    open_.insert(
        HttpConnection::Start(std::move(socket), {options_.handler, options_.patience, tls_,
                                                  std::move(address), *std::move(ticket), forget})
            .get());
  }

  const Options options_;
  asio::io_context io_{1};
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer timer_{io_};
  int port_ = 0;
  absl::Notification ended_;
  std::set<HttpConnection*> open_;
  std::shared_ptr<const TlsFiles> tls_files_;
  std::shared_ptr<asio::ssl::context> tls_;  // From the last files that could be used.
  std::jthread thread_;                      // Last, so that it ends before the rest is destroyed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Open(Options options) {
  const std::string address = options.address;
  try {
    return std::make_unique<BeastListener>(std::move(options));
  } catch (const boost::system::system_error& error) {
    return Error(absl::StatusCode::kUnavailable, "CANNOT_LISTEN",
                 Cat("Cannot listen on ", Quote(address), ": ", error.code().message(),
                     ". Stop what holds the port, or choose another with --http_listen."));
  }
}

}  // namespace pith::server

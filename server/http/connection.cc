#include "server/http/connection.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <poll.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "core/base/error.h"
#include "server/http/tls.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

namespace http = boost::beast::http;

constexpr std::chrono::milliseconds kHangUpCheck{50};
constexpr std::chrono::seconds kLinger{2};
constexpr std::string_view kGoOn = "HTTP/1.1 100 Continue\r\n\r\n";

absl::Status UnreadableRequest(const AsioError& error) {
  if (error == http::error::body_limit) return HttpBodyTooLarge();
  if (error == http::error::header_limit) {
    return InvalidArgument("HEADERS_TOO_LARGE", Cat("The request's headers have over ",
                                                    kMaxHttpHeaderBytes, " bytes. Send fewer."));
  }
  return InvalidArgument("MALFORMED_REQUEST",
                         Cat("The request is not valid HTTP/1.1: ", error.message(),
                             ". This port speaks neither gRPC nor HTTP/2, and speaks TLS only if "
                             "the server has a certificate."));
}

// As opposed to a fault of the connection.
bool IsSyntaxError(const AsioError& error) {
  return error.category() == make_error_code(http::error::bad_method).category() &&
         error != http::error::end_of_stream && error != http::error::partial_message;
}

class BeastConnection final : public HttpConnection,
                              public std::enable_shared_from_this<BeastConnection> {
 public:
  BeastConnection(Tcp::socket socket, Options options)
      : options_(std::move(options)), socket_(std::move(socket)), timer_(socket_.get_executor()) {}
  ~BeastConnection() override { options_.on_destroyed(this); }

  void Run() {
    if (!options_.tls) return ReadHead();
    CloseAfter(options_.patience);
    tls_.emplace(socket_, *options_.tls);
    tls_->async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](auto error) {
      if (error) return self->Linger();  // So that the caller can read the alert.
      if (std::string name = CertifiedName(self->tls_->native_handle()); !name.empty())
        self->options_.address = std::move(name);
      self->ReadHead();
    });
  }

  void CloseWhenIdle() override {
    keep_alive_ = false;
    if (!exchange_) Close();
  }

  void Close() override {
    AsioError ignored;
    std::ignore = socket_.close(ignored);
    if (exchange_) exchange_->Cancel();
    if (!is_calling_) timer_.cancel();
  }

 private:
  using Step = void (BeastConnection::*)(const AsioError&);

  // One type for every handler, so that Beast's templates are instantiated less often.
  auto Then(Step step) {
    return [self = shared_from_this(), step](const AsioError& error, std::size_t /*bytes*/) {
      (self.get()->*step)(error);
    };
  }

  template <typename Use>
  void WithStream(Use use) {
    tls_ ? use(*tls_) : use(socket_);
  }

  void CloseAfter(std::chrono::duration<double> time, std::size_t bytes = 0) {
    const double share = static_cast<double>(bytes) / kBytesPerPatience;
    timer_.expires_after(
        std::chrono::duration_cast<std::chrono::nanoseconds>(time * std::max(share, 1.0)));
    timer_.async_wait([weak = weak_from_this()](const AsioError& error) {
      const auto self = weak.lock();
      // It may have run out just as it was set again.
      if (!error && self && !self->is_calling_ &&
          self->timer_.expiry() <= std::chrono::steady_clock::now()) {
        self->Close();
      }
    });
  }

  void ReadHead() {
    parser_.emplace();
    parser_->header_limit(kMaxHttpHeaderBytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // The exchange judges it.
    CloseAfter(options_.patience);
    LookForHead(0);
  }

  // Beast's own limit counts only the bytes that it has yet to parse, so it gets the head whole.
  void LookForHead(std::size_t searched) {
    const std::string_view bytes(static_cast<const char*>(buffer_.data().data()), buffer_.size());
    const std::string_view fresh = bytes.substr(searched - std::min<std::size_t>(searched, 2));
    if (fresh.find("\n\r\n") != std::string_view::npos ||
        fresh.find("\n\n") != std::string_view::npos) {
      AsioError error;
      buffer_.consume(parser_->put(buffer_.data(), error));
      return OnHead(error == http::error::need_more ? http::error::bad_line_ending : error);
    }
    if (!bytes.empty() && !absl::ascii_isalpha(bytes[0])) return OnHead(http::error::bad_method);
    if (bytes.size() >= kMaxHttpHeaderBytes) return OnHead(http::error::header_limit);
    WithStream([&](auto& stream) {
      stream.async_read_some(buffer_.prepare(kMaxHttpHeaderBytes),
                             [self = shared_from_this()](const AsioError& error, std::size_t size) {
                               if (error) return self->Close();
                               self->buffer_.commit(size);
                               self->LookForHead(self->buffer_.size() - size);
                             });
    });
  }

  void OnHead(const AsioError& error) {
    const auto& request = parser_->get();
    HttpHead head{.peer = options_.address};
    if (error || (request.count(http::field::transfer_encoding) > 0 && !parser_->chunked())) {
      exchange_ = options_.handler.Open(std::move(head));
      return OnBody(error ? error : http::error::bad_transfer_encoding);
    }
    head.method = std::string(request.method_string());
    head.target = std::string(request.target());
    for (const auto& field : request) {
      std::string& value = head.headers[absl::AsciiStrToLower(std::string(field.name_string()))];
      value += Cat(value.empty() ? "" : ",", std::string(field.value()));
    }
    if (!parser_->chunked()) head.body_bytes = parser_->content_length().value_or(0);
    const bool awaits_leave = absl::EqualsIgnoreCase(head.Header("expect"), "100-continue");
    keep_alive_ = request.keep_alive();

    exchange_ = options_.handler.Open(std::move(head));
    if (std::optional<HttpResponse> response = exchange_->Begin())
      return Send(*std::move(response));
    if (parser_->is_done()) return OnBody({});
    parser_->body_limit(kMaxExplainRequestBytes);
    CloseAfter(options_.patience, parser_->content_length().value_or(kMaxExplainRequestBytes));
    if (!awaits_leave) return ReadBody({});
    const auto go_on = asio::buffer(kGoOn);
    WithStream(
        [&](auto& stream) { asio::async_write(stream, go_on, Then(&BeastConnection::ReadBody)); });
  }

  void ReadBody(const AsioError& error) {
    if (error) return Close();
    WithStream([&](auto& stream) {
      http::async_read(stream, buffer_, *parser_, Then(&BeastConnection::OnBody));
    });
  }

  void OnBody(const AsioError& error) {
    if (error && !IsSyntaxError(error)) return Close();
    if (error) {
      keep_alive_ = false;
      return Send(exchange_->Refuse(UnreadableRequest(error)));
    }
    // The reference moves on, so that this object is never destroyed on another thread.
    auto respond = [self = shared_from_this()](HttpResponse response) mutable {
      const auto executor = self->socket_.get_executor();
      asio::post(executor, [self = std::move(self), response = std::move(response)]() mutable {
        self->is_calling_ = false;
        self->Send(std::move(response));
      });
    };
    exchange_->Finish(std::move(parser_->get().body()), std::move(respond));
    is_calling_ = true;
    WatchForHangUp();
  }

  // By polling, since a read would take the next request of a caller that sends ahead. The timer
  // also keeps the server's thread running until the response has come.
  void WatchForHangUp() {
    timer_.expires_after(kHangUpCheck);
    timer_.async_wait([self = shared_from_this()](const AsioError& error) {
      if (error || !self->is_calling_) return;
      pollfd state{.fd = self->socket_.native_handle(), .events = POLLRDHUP};
      if (poll(&state, 1, 0) > 0) self->Close();
      self->WatchForHangUp();
    });
  }

  void Send(HttpResponse response) {
    keep_alive_ = keep_alive_ && parser_->is_done();
    response_ = {};
    response_.result(response.status);
    for (const auto& [name, value] : response.headers) response_.set(name, value);
    response_.keep_alive(keep_alive_);
    if (keep_alive_ && parser_->get().version() < 11)
      response_.set(http::field::connection, "keep-alive");
    response_.content_length(response.body.size());
    if (parser_->get().method() != http::verb::head) response_.body() = std::move(response.body);
    CloseAfter(options_.patience, response_.body().size());
    WithStream([&](auto& stream) {
      http::async_write(stream, response_, Then(&BeastConnection::OnSent));
    });
  }

  void OnSent(const AsioError& error) {
    std::string().swap(response_.body());
    exchange_.reset();
    if (error) return Close();
    keep_alive_ ? ReadHead() : Linger();
  }

  // Closing a socket with unread bytes resets it, and the caller would lose its response.
  void Linger() {
    parser_.reset();
    AsioError ignored;
    std::ignore = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    CloseAfter(kLinger);
    Drain({});
  }

  void Drain(const AsioError& error) {
    if (error) return Close();
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kMaxHttpHeaderBytes), Then(&BeastConnection::Drain));
  }

  Options options_;
  Tcp::socket socket_;
  std::optional<asio::ssl::stream<Tcp::socket&>> tls_;
  asio::steady_timer timer_;
  boost::beast::flat_buffer buffer_{2 * kMaxHttpHeaderBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
  std::shared_ptr<Exchange> exchange_;  // Null between requests.
  bool keep_alive_ = false;
  bool is_calling_ = false;
};

}  // namespace

std::shared_ptr<HttpConnection> HttpConnection::Start(Tcp::socket socket, Options options) {
  const auto connection = std::make_shared<BeastConnection>(std::move(socket), std::move(options));
  connection->Run();
  return connection;
}

}  // namespace pith::server

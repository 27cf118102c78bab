// The C++ client of a Pith server. The messages are documented in proto/pith/v1.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "pith/v1/explain.pb.h"
#include "pith/v1/model.pb.h"

namespace pith {

// Only failures that say nothing about the request are retried. The pause doubles each time, up to
// `max_backoff`, and is shortened at random by up to half so that refused callers spread out. If a
// pause would pass the call's deadline, the call ends with its last error instead.
struct RetryPolicy {
  // Further attempts after UNAVAILABLE.
  int unavailable_retries = 4;
  // Further attempts after RESOURCE_EXHAUSTED with the reason SERVER_BUSY.
  int busy_retries = 7;
  absl::Duration initial_backoff = absl::Milliseconds(100);
  absl::Duration max_backoff = absl::Seconds(2);
};

struct ClientOptions {
  // HOST:PORT, or a gRPC target such as "unix:/run/pith.sock".
  std::string address = "127.0.0.1:50051";
  // How long a call may take, retries included. May be absl::InfiniteDuration().
  absl::Duration timeout = absl::Minutes(10);
  RetryPolicy retry;
};

struct CallOptions {
  // Replaces ClientOptions::timeout.
  std::optional<absl::Time> deadline;
  // Ends the call with CANCELLED, and the server's work with it.
  std::stop_token stop;
};

// What a program needs to act on an error without parsing its message.
struct ErrorDetails {
  // Stable and UPPER_SNAKE, such as "INPUT_TOO_LONG". Empty if the error has none. Besides the
  // server's reasons, the client gives SERVER_UNREACHABLE, INVALID_UTF8 and INVALID_ADDRESS.
  std::string reason;
  // The values that the message quotes, such as {"max_tokens", "512"}.
  std::map<std::string, std::string> values;
};

ErrorDetails GetErrorDetails(const absl::Status& status);

// Whether the server refused the call only because it is full.
bool IsServerBusy(const absl::Status& status);

// A connection to a server, made on first use and again after it breaks. Thread-safe: share one.
class Client {
 public:
  template <typename Response>
  using Done = absl::AnyInvocable<void(absl::StatusOr<Response>)>;

  // Fails only on bad options: it does not contact the server.
  static absl::StatusOr<Client> Create(const ClientOptions& options = {});

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  // Cancels the asynchronous calls in flight and waits for their callbacks, so it must not run
  // inside one.
  ~Client();

  absl::StatusOr<v1::ExplainResponse> Explain(const v1::ExplainRequest& request,
                                              const CallOptions& options = {}) const;
  // Explain, which also shows `on_progress` the best result so far, on the calling thread. A slow
  // `on_progress` misses some. After a retry the search starts over, so results can get worse.
  absl::StatusOr<v1::ExplainResponse> ExplainStream(
      const v1::ExplainRequest& request,
      absl::FunctionRef<void(const v1::ExplainResponse&)> on_progress,
      const CallOptions& options = {}) const;
  absl::StatusOr<v1::ScoreResponse> Score(const v1::ScoreRequest& request,
                                          const CallOptions& options = {}) const;
  absl::StatusOr<v1::PredictResponse> Predict(const v1::PredictRequest& request,
                                              const CallOptions& options = {}) const;
  absl::StatusOr<v1::TokenizeResponse> Tokenize(const v1::TokenizeRequest& request,
                                                const CallOptions& options = {}) const;
  // Every page, within one deadline.
  absl::StatusOr<std::vector<v1::Model>> ListModels(const CallOptions& options = {}) const;
  // `name` may be empty when the server holds one model.
  absl::StatusOr<v1::Model> GetModel(const std::string& name,
                                     const CallOptions& options = {}) const;

  // These return at once and keep no reference to their arguments. `done` runs exactly once, on
  // the client's only thread, so it must not block. It may start asynchronous calls; a blocking
  // one fails there with FAILED_PRECONDITION. The same holds for `on_progress`.
  void ExplainAsync(const v1::ExplainRequest& request, const CallOptions& options,
                    Done<v1::ExplainResponse> done) const;
  void ExplainStreamAsync(const v1::ExplainRequest& request, const CallOptions& options,
                          absl::AnyInvocable<void(v1::ExplainResponse)> on_progress,
                          Done<v1::ExplainResponse> done) const;
  void ScoreAsync(const v1::ScoreRequest& request, const CallOptions& options,
                  Done<v1::ScoreResponse> done) const;
  void PredictAsync(const v1::PredictRequest& request, const CallOptions& options,
                    Done<v1::PredictResponse> done) const;
  void TokenizeAsync(const v1::TokenizeRequest& request, const CallOptions& options,
                     Done<v1::TokenizeResponse> done) const;

 private:
  class Impl;
  explicit Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace pith

// The C++ client of a Pith server. The messages are documented in proto/pith/v1.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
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
#include "pith/v1/train.pb.h"

namespace pith {

// Only failures that are not caused by the request are retried. The pause doubles each time, up to
// `max_backoff`, and is shortened at random by up to half so that refused callers spread out. If a
// pause would pass the call's deadline, the call ends with its last error instead.
//
// UnloadModel and the Delete calls are not repeated once they may have reached the server, nor is
// DownloadModel once data has come.
struct RetryPolicy {
  // Further attempts after UNAVAILABLE.
  int unavailable_retries = 4;
  // Further attempts after RESOURCE_EXHAUSTED with the reason SERVER_BUSY.
  int busy_retries = 7;
  absl::Duration initial_backoff = absl::Milliseconds(100);
  absl::Duration max_backoff = absl::Seconds(2);
  // How long WatchJob keeps trying to reach a server that it has lost.
  absl::Duration reconnect_time = absl::Minutes(10);
};

// Paths of PEM files. With none, the server is checked against the system's authorities.
struct TlsOptions {
  std::string ca_file;
  // For mutual TLS, both of these.
  std::string cert_file;
  std::string key_file;
  // The name that the server's certificate must have, if it is not the address's.
  std::string server_name;
};

struct ClientOptions {
  // HOST:PORT, several of those between commas, or a gRPC target such as "unix:/run/pith.sock".
  // Calls go round-robin to the reachable replicas, which include every address of a name.
  // Replicas do not share jobs, so train and manage through a client of one server.
  std::string address = "127.0.0.1:50051";
  // How long a call may take, retries included. May be absl::InfiniteDuration().
  absl::Duration timeout = absl::Minutes(10);
  RetryPolicy retry;
  // Unset means plain text.
  std::optional<TlsOptions> tls;
  // A bearer key, for a server that asks for one.
  std::string key;
};

struct CallOptions {
  // Replaces ClientOptions::timeout.
  std::optional<absl::Time> deadline;
  // Ends the call with CANCELLED, and the server's work with it.
  std::stop_token stop;
  // Names the call in the server's log: up to 64 letters, digits, - and _. Otherwise the server
  // makes one up. The reply has it, or an error's value "request_id".
  std::string request_id;
};

// What a program needs to act on an error without parsing its message.
struct ErrorDetails {
  // Stable and UPPER_SNAKE, such as "INPUT_TOO_LONG". Empty if the error has none. Besides the
  // server's reasons, the client gives SERVER_UNREACHABLE, INVALID_UTF8, INVALID_ADDRESS and
  // INVALID_CREDENTIALS.
  std::string reason;
  // The values that the message quotes, such as {"max_tokens", "512"}.
  std::map<std::string, std::string> values;
};

ErrorDetails GetErrorDetails(const absl::Status& status);

// Whether the server refused the call only because it is full.
bool IsServerBusy(const absl::Status& status);

struct DownloadProgress {
  // The version being sent.
  std::string version;
  std::int64_t bytes = 0;
  std::int64_t total_bytes = 0;
};

// A connection to a server or its replicas, made on first use and again after it breaks.
// Thread-safe: share one.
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

  // The fewest units that are enough for the model's decision, and the fewest that flip it.
  absl::StatusOr<v1::WhyResponse> Why(const v1::WhyRequest& request,
                                      const CallOptions& options = {}) const;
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

  // OK if a server says that it is serving. It needs no key, and is not retried for NOT_SERVING.
  absl::Status CheckHealth(const CallOptions& options = {}) const;

  // The loaded models. Every List call gets all pages, within one deadline.
  absl::StatusOr<std::vector<v1::Model>> ListModels(const CallOptions& options = {}) const;
  // Those, and the trained models that are stored but not loaded.
  absl::StatusOr<std::vector<v1::Model>> ListAllModels(const CallOptions& options = {}) const;
  // `name` may be empty when the server holds one model.
  absl::StatusOr<v1::Model> GetModel(const std::string& name,
                                     const CallOptions& options = {}) const;
  absl::StatusOr<v1::Model> LoadModel(const v1::LoadModelRequest& request,
                                      const CallOptions& options = {}) const;
  absl::Status UnloadModel(const std::string& name, const CallOptions& options = {}) const;
  absl::Status DeleteModel(const v1::DeleteModelRequest& request,
                           const CallOptions& options = {}) const;
  // Saves a trained model as the new folder `folder`, which appears whole or not at all. Fails with
  // ALREADY_EXISTS if anything has that name. `on_progress` runs on the calling thread.
  absl::StatusOr<DownloadProgress> DownloadModel(
      const v1::DownloadModelRequest& request, const std::filesystem::path& folder,
      absl::FunctionRef<void(const DownloadProgress&)> on_progress,
      const CallOptions& options = {}) const;

  // Returns once the job is accepted. An empty request_id gets a random one, so that a retry cannot
  // start a second job.
  absl::StatusOr<v1::Job> Train(v1::TrainRequest request, const CallOptions& options = {}) const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id, const CallOptions& options = {}) const;
  absl::StatusOr<std::vector<v1::Job>> ListJobs(const CallOptions& options = {}) const;
  // Returns the job once it has ended, whether or not it succeeded. Until then, and for the final
  // state, `on_change` runs on the calling thread; a slow one misses some changes. Outlasts a
  // restart of the server, and ignores ClientOptions::timeout. Stopping it leaves the job running.
  absl::StatusOr<v1::Job> WatchJob(const std::string& id,
                                   absl::FunctionRef<void(const v1::Job&)> on_change,
                                   const CallOptions& options = {}) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id, const CallOptions& options = {}) const;
  absl::Status DeleteJob(const std::string& id, const CallOptions& options = {}) const;

  absl::StatusOr<v1::Dataset> UploadDataset(std::span<const v1::Example> examples,
                                            const std::string& display_name,
                                            const CallOptions& options = {}) const;
  absl::StatusOr<std::vector<v1::Dataset>> ListDatasets(const CallOptions& options = {}) const;
  absl::Status DeleteDataset(const std::string& id, const CallOptions& options = {}) const;

  // These return at once and keep no reference to their arguments. `done` runs exactly once, on
  // the client's only thread, so it must not block. It may start asynchronous calls; a blocking
  // one fails there with FAILED_PRECONDITION. The same holds for `on_progress`.
  void WhyAsync(const v1::WhyRequest& request, const CallOptions& options,
                Done<v1::WhyResponse> done) const;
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

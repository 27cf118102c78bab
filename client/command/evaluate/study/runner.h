#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "client/command/evaluate/study/call.h"
#include "client/command/evaluate/study/journal.h"
#include "client/command/session/session.h"
#include "core/base/error.h"

namespace pith::evaluate {

// Makes the calls that a journal lacks. Results are always read back from the journal, so a resumed
// run reports exactly what an unbroken one would. Use it from one thread.
class Runner {
 public:
  // Calls are made when needed, since a large experiment's requests do not fit in memory.
  using MakeCall = std::function<Call(std::size_t index)>;

  Runner(const cli::Session& session, Journal& journal) : session_(session), journal_(journal) {}

  // Finishes calls 0 to `count` - 1, showing progress under `title`. Fails at the first error that
  // is not about one input, and with CANCELLED on Ctrl-C.
  absl::Status Run(const std::string& title, std::size_t count, const MakeCall& make);

  // The outcome of a call that Run() has finished.
  template <typename Response>
  absl::StatusOr<Response> Recall(const Call& call) const {
    PITH_ASSIGN_OR_RETURN(const std::string bytes, RecallBytes(call));
    Response response;
    if (response.ParseFromString(bytes)) return response;
    return absl::DataLossError("The journal holds a reply that cannot be read. Delete it.");
  }

  // Whether a call has been started, so that a failed run is worth resuming.
  bool began() const { return began_; }
  bool interrupted() const { return interrupted_; }

 private:
  absl::StatusOr<std::string> RecallBytes(const Call& call) const;
  // Runs on the client's thread.
  void Finish(const Call& call, const absl::StatusOr<std::string>& outcome);
  absl::Status Failure() const;

  const cli::Session& session_;
  Journal& journal_;
  bool began_ = false;
  bool interrupted_ = false;

  mutable std::mutex mutex_;
  // By key: errors that are not written to the journal, so that the next run tries again.
  std::map<std::string, absl::Status> transient_refusals_;
  absl::Status failure_;
};

}  // namespace pith::evaluate

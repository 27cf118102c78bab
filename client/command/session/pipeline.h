#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include <absl/time/time.h>

#include "client/command/records/records.h"
#include "pith/client.h"

namespace pith::cli {

struct Outcome {
  Record record;
  // What to print for it.
  absl::StatusOr<std::string> output;
  // The error ends the run: the records after this one get no outcome.
  bool fatal = false;
};

// Turns records into outcomes, in order, with many calls in flight. It reads only a few times
// `concurrency` records ahead, on a thread of its own, so that input that trickles in does not hold
// back output. While the server is busy it has fewer calls in flight. Use it from one thread.
class Pipeline {
 public:
  // Starts a record's call. `done` must run exactly once, on any thread, and the record lives until
  // then.
  using Send = std::function<void(const Record&, std::stop_token, Client::Done<std::string> done)>;

  Pipeline(RecordReader& reader, Send send, int concurrency);
  // Cancels the calls in flight and waits for them.
  ~Pipeline();

  // Starts what calls it can, and returns the next outcome unless that takes over `timeout`.
  std::optional<Outcome> Next(absl::Duration timeout);

  // Whether Next() has nothing more to return.
  bool Finished();

 private:
  struct Slot {
    enum class State { kWaiting, kSent, kDone };

    Outcome outcome;
    State state = State::kWaiting;
    // The value of `successes_` when it was sent.
    std::int64_t successes_before = 0;
  };

  void ReadAll(RecordReader& reader);
  // Needs `mutex_`. Null if no call can start now.
  Slot* NextToSend();
  void Receive(Slot& slot, absl::StatusOr<std::string> output);

  const Send send_;
  const int concurrency_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // In input order. Calls hold references, which a deque keeps valid.
  std::deque<Slot> slots_;
  int in_flight_ = 0;
  // The most calls in flight that the server seems to have room for.
  int limit_;
  std::int64_t successes_ = 0;
  bool all_read_ = false;

  std::thread reading_;
};

}  // namespace pith::cli

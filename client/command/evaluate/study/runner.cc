#include "client/command/evaluate/study/runner.h"

#include <atomic>
#include <unordered_set>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "client/command/session/pipeline.h"
#include "client/command/terminal/interrupt.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(100);
constexpr absl::Duration kLogInterval = absl::Seconds(30);

// Feeds a pipeline the indexes of calls, as the lines of records.
class IndexReader : public cli::RecordReader {
 public:
  explicit IndexReader(const std::vector<std::size_t>& indexes) : indexes_(indexes) {}

  absl::StatusOr<std::optional<cli::Record>> Next(std::stop_token /*stop*/) override {
    if (next_ == indexes_.size()) return std::nullopt;
    return cli::Record{.line = static_cast<std::int64_t>(indexes_[next_++])};
  }

 private:
  const std::vector<std::size_t>& indexes_;
  std::size_t next_ = 0;
};

// A bar on a terminal, and otherwise a line now and then.
class CallProgress {
 public:
  CallProgress(const cli::Session& session, std::string title, std::size_t total,
               std::size_t pending)
      : session_(session), title_(std::move(title)), total_(total), pending_(pending) {}

  void Show(std::size_t finished) {
    const absl::Time now = absl::Now();
    const std::size_t done = total_ - pending_ + finished;
    std::string text =
        absl::StrCat(title_, ": ", done, " of ", total_, " calls  ", cli::Clock(now - start_));
    if (finished > 0) {
      const double ratio = static_cast<double>(pending_ - finished) / finished;
      absl::StrAppend(&text, ", ", cli::Clock((now - start_) * ratio), " left");
    }
    if (session_.ShowsProgress()) {
      session_.console.ShowProgress(static_cast<double>(done) / total_, text);
    } else if (!session_.options.no_progress && now - logged_ >= kLogInterval) {
      session_.console.Say(text);
      logged_ = now;
    }
  }

 private:
  const cli::Session& session_;
  const std::string title_;
  const std::size_t total_;
  const std::size_t pending_;
  const absl::Time start_ = absl::Now();
  absl::Time logged_ = start_;
};

absl::Status FailureOf(const Call& call, const absl::Status& status) {
  return WithContext(status, call.about + " failed");
}

}  // namespace

absl::Status Runner::Run(const std::string& title, std::size_t count, const MakeCall& make) {
  std::vector<std::size_t> pending;
  std::unordered_set<std::string> keys;
  for (std::size_t i = 0; i < count; ++i) {
    std::string key = make(i).Key();
    if (!journal_.Contains(key) && keys.insert(std::move(key)).second) pending.push_back(i);
  }
  if (pending.empty()) return absl::OkStatus();
  began_ = true;

  // The pipeline returns outcomes in order, so each is recorded here instead, as soon as it comes.
  std::atomic<std::size_t> finished = 0;
  const auto send = [&](const cli::Record& record, std::stop_token stop,
                        Client::Done<std::string> done) {
    const Call call = make(record.line);
    Start(session_.client, call, std::move(stop),
          [this, &finished, call,
           done = std::move(done)](const absl::StatusOr<std::string>& outcome) mutable {
            if (IsServerBusy(outcome.status())) return done(FailureOf(call, outcome.status()));
            Finish(call, outcome);
            ++finished;
            done("");
          });
  };
  const cli::Interrupt interrupt;
  CallProgress progress(session_, title, count, pending.size());
  IndexReader reader(pending);
  cli::Pipeline pipeline(reader, send, session_.options.concurrency);
  while (!pipeline.Finished() && Failure().ok()) {
    interrupted_ = interrupt.token().stop_requested();
    if (interrupted_) return absl::CancelledError("Interrupted.");
    progress.Show(finished);
    const std::optional<cli::Outcome> outcome = pipeline.Next(kPollInterval);
    if (outcome && !outcome->output.ok()) return outcome->output.status();
  }
  return Failure();
}

void Runner::Finish(const Call& call, const absl::StatusOr<std::string>& outcome) {
  const std::lock_guard lock(mutex_);
  const absl::Status& status = outcome.status();
  if (IsAboutServerLimit(status) ||
      (IsNotApplicable(status) && session_.options.evaluate.methods.empty())) {
    transient_refusals_[call.Key()] = status;
  } else if (status.ok() || IsAboutInput(status) || IsTooManySets(call, status)) {
    failure_.Update(journal_.Add(call.Key(), call.Name(), outcome));
  } else {
    failure_.Update(FailureOf(call, status));
  }
}

absl::Status Runner::Failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

absl::StatusOr<std::string> Runner::RecallBytes(const Call& call) const {
  const std::string key = call.Key();
  const std::lock_guard lock(mutex_);
  const auto refused = transient_refusals_.find(key);
  if (refused != transient_refusals_.end()) return refused->second;
  return journal_.Read(key);
}

}  // namespace pith::evaluate

// What the files that define Client's calls share.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/src/transport.h"
#include "pith/client.h"

namespace pith {
namespace client_internal {

// Fails if a string of `message` is not UTF-8. Protobuf would send it, but the receiver cannot
// parse it and answers UNIMPLEMENTED. `prefix` goes before the field's name in the error.
absl::Status CheckStrings(const google::protobuf::Message& message, const std::string& prefix);

// Exchange::requests for a call with one request.
absl::StatusOr<std::vector<std::string>> Serialize(const google::protobuf::Message& request);

absl::Status NoAnswer();
absl::Status WouldDeadlock();

// Hands an asynchronous call's results to the thread that waits for them.
template <typename Response>
class Mailbox {
 public:
  // Replaces any progress that has not been seen yet.
  void PutProgress(Response progress) {
    const std::lock_guard lock(mutex_);
    progress_ = std::move(progress);
    changed_.notify_one();
  }

  Client::Done<Response> Receiver() {
    return [this](absl::StatusOr<Response> result) {
      const std::lock_guard lock(mutex_);
      result_ = std::move(result);
      changed_.notify_one();
    };
  }

  // Waits for progress or the result. Returns nothing once only the result is left.
  std::optional<Response> TakeProgress() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return progress_ || result_; });
    return std::exchange(progress_, std::nullopt);
  }

  absl::StatusOr<Response> TakeResult() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return result_.has_value(); });
    return *std::move(result_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Response> progress_;
  std::optional<absl::StatusOr<Response>> result_;
};

}  // namespace client_internal

// Typed calls over the transport, which sends and receives bytes.
class Client::Impl : public client_internal::Transport {
 public:
  using Transport::Transport;
  using Message = google::protobuf::Message;
  using Repeat = client_internal::Repeat;

  template <typename Response>
  void CallAsync(const char* method, const Message& request, const CallOptions& options,
                 Done<Response> done) {
    StartWithOneReply({method, client_internal::Serialize(request)}, options, std::move(done));
  }

  template <typename Response>
  absl::StatusOr<Response> CallAndWait(const char* method, const Message& request,
                                       const CallOptions& options,
                                       Repeat repeat = Repeat::kAlways) {
    return Await<Response>(
        {.method = method, .requests = client_internal::Serialize(request), .repeat = repeat},
        options);
  }

  // Runs an exchange that has one reply, and no callbacks yet.
  template <typename Response>
  absl::StatusOr<Response> Await(client_internal::Exchange exchange, const CallOptions& options) {
    if (OnOwnThread()) return client_internal::WouldDeadlock();
    client_internal::Mailbox<Response> mailbox;
    StartWithOneReply(std::move(exchange), options, mailbox.Receiver());
    return mailbox.TakeResult();
  }

  // The `items` of every page.
  template <typename Request, typename Response, typename Item>
  absl::StatusOr<std::vector<Item>> List(
      const char* method, Request request,
      const google::protobuf::RepeatedPtrField<Item>& (Response::*items)() const,
      CallOptions options) {
    options.deadline = Deadline(options);
    std::vector<Item> all;
    std::set<std::string> tokens;
    do {
      const auto page = CallAndWait<Response>(method, request, options);
      if (!page.ok()) return page.status();
      const auto& more = (*page.*items)();
      all.insert(all.end(), more.begin(), more.end());
      if (!tokens.insert(page->next_page_token()).second) {
        return absl::InternalError(
            "The server's list repeats a page. Check that it is a Pith server.");
      }
      request.set_page_token(page->next_page_token());
    } while (!request.page_token().empty());
    return all;
  }

 private:
  template <typename Response>
  void StartWithOneReply(client_internal::Exchange exchange, const CallOptions& options,
                         Done<Response> done) {
    auto reply = std::make_shared<std::optional<std::string>>();
    exchange.on_reply = [reply](const std::string& bytes) { *reply = bytes; };
    exchange.on_done = [reply, done = std::move(done)](absl::Status status) mutable {
      if (!status.ok()) return done(std::move(status));
      Response response;
      if (!*reply || !response.ParseFromString(**reply)) return done(client_internal::NoAnswer());
      done(std::move(response));
    };
    Start(std::move(exchange), options);
  }
};

}  // namespace pith

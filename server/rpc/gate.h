#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <absl/status/statusor.h>
#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>

#include "server/rpc/keys.h"

namespace pith::server {

// What a method needs of its caller's key. kEither is for reading which models there are.
enum class Right { kExplain, kManage, kEither };

// What a call shows of who makes it.
struct Caller {
  std::string authorization;
  std::string peer;  // The name in its certificate, or else its address without the port.
};

// Empty if the call has no such metadata.
std::string MetadataOf(const grpc::ServerContextBase& context, const std::string& key);

// Every call of Pith's own services passes here before anything else is done for it. Thread-safe.
class Gate {
 public:
  // Without `keys`, whoever can connect has every right.
  explicit Gate(std::optional<Keys> keys);

  // Calls that have entered go on.
  void ReplaceKeys(Keys keys);

  // Returns the caller's name, as NameOf() does.
  absl::StatusOr<std::string> Enter(const Caller& caller, Right right) const;
  absl::StatusOr<std::string> Enter(const grpc::ServerContextBase& context, Right right) const {
    return Enter(CallerOf(context), right);
  }

  // The name of its key, or else its `peer`.
  std::string NameOf(const Caller& caller) const;

  // Makes a call that this process sends to its own gRPC server count as `caller`'s.
  void Relay(const Caller& caller, grpc::ClientContext& context) const;
  bool IsRelayed(const grpc::ServerContextBase& context) const;
  Caller CallerOf(const grpc::ServerContextBase& context) const;

  // From now on, every call is told to try another server.
  void Close() { closed_ = true; }
  bool closed() const { return closed_; }

 private:
  std::shared_ptr<const Keys> keys() const;

  // Starts the keys of a relayed call's metadata. It is random, so no other caller can send them.
  const std::string relay_prefix_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Keys> keys_;
  std::atomic<bool> closed_ = false;
};

}  // namespace pith::server

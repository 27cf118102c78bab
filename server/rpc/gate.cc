#include "server/rpc/gate.h"

#include <utility>

#include <absl/strings/match.h>
#include <grpcpp/security/auth_context.h>

#include "core/base/error.h"
#include "core/base/random_hex.h"

namespace pith::server {
namespace {

// Null if the call has none of `keys`, which may be null too.
const Keys::Holder* HolderOf(const Caller& caller, const Keys* keys) {
  const std::string scheme = "Bearer ";
  if (keys == nullptr || !absl::StartsWithIgnoreCase(caller.authorization, scheme)) return nullptr;
  return keys->Find(caller.authorization.substr(scheme.size()));
}

}  // namespace

std::string MetadataOf(const grpc::ServerContextBase& context, const std::string& key) {
  const auto entry = context.client_metadata().find(key);
  if (entry == context.client_metadata().end()) return "";
  return {entry->second.begin(), entry->second.end()};
}

Gate::Gate(std::optional<Keys> keys) : relay_prefix_(RandomHex(32) + "-") {
  if (keys) ReplaceKeys(*std::move(keys));
}

void Gate::ReplaceKeys(Keys keys) {
  auto shared = std::make_shared<const Keys>(std::move(keys));
  const std::lock_guard lock(mutex_);
  keys_ = std::move(shared);
}

std::shared_ptr<const Keys> Gate::keys() const {
  const std::lock_guard lock(mutex_);
  return keys_;
}

absl::StatusOr<std::string> Gate::Enter(const Caller& caller, Right right) const {
  if (closed_) return ServerStopping();
  const std::shared_ptr<const Keys> current = keys();
  if (current == nullptr) return caller.peer;
  const Keys::Holder* holder = HolderOf(caller, current.get());
  if (holder == nullptr) {
    return Error(absl::StatusCode::kUnauthenticated, "KEY_REQUIRED",
                 "The call has no key that this server knows. Send one as the header "
                 "\"authorization: Bearer KEY\".");
  }
  if (right == Right::kEither ||
      (right == Right::kExplain ? holder->may_explain : holder->may_manage)) {
    return holder->name;
  }
  const char* name = right == Right::kExplain ? "explain" : "manage";
  return Error(absl::StatusCode::kPermissionDenied, "RIGHT_REQUIRED",
               Cat("The key of ", Quote(holder->name), " lacks the right to ", name,
                   ". Use one that has it."),
               {{"right", name}});
}

std::string Gate::NameOf(const Caller& caller) const {
  const std::shared_ptr<const Keys> current = keys();
  const Keys::Holder* holder = HolderOf(caller, current.get());
  return holder != nullptr ? holder->name : caller.peer;
}

void Gate::Relay(const Caller& caller, grpc::ClientContext& context) const {
  // gRPC takes any bytes only under such keys.
  context.AddMetadata(relay_prefix_ + "authorization-bin", caller.authorization);
  context.AddMetadata(relay_prefix_ + "peer-bin", caller.peer);
}

bool Gate::IsRelayed(const grpc::ServerContextBase& context) const {
  return context.client_metadata().contains(relay_prefix_ + "peer-bin");
}

Caller Gate::CallerOf(const grpc::ServerContextBase& context) const {
  if (IsRelayed(context)) {
    return {MetadataOf(context, relay_prefix_ + "authorization-bin"),
            MetadataOf(context, relay_prefix_ + "peer-bin")};
  }
  const std::string address = context.peer();
  Caller caller{MetadataOf(context, "authorization"), address.substr(0, address.rfind(':'))};
  if (const auto security = context.auth_context()) {
    const std::vector<grpc::string_ref> names = security->GetPeerIdentity();
    if (!names.empty()) caller.peer.assign(names.front().begin(), names.front().end());
  }
  return caller;
}

}  // namespace pith::server

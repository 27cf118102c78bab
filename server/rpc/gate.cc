#include "server/rpc/gate.h"

#include <string_view>
#include <utility>

#include <absl/strings/match.h>
#include <grpcpp/security/auth_context.h>

#include "core/base/error.h"

namespace pith::server {
namespace {

// Null if the call has none of `keys`, which may be null too.
const Keys::Holder* HolderOf(const grpc::ServerContextBase& context, const Keys* keys) {
  constexpr std::string_view kScheme = "Bearer ";
  const auto entry = context.client_metadata().find("authorization");
  if (keys == nullptr || entry == context.client_metadata().end()) return nullptr;
  const std::string_view value(entry->second.data(), entry->second.size());
  if (!absl::StartsWithIgnoreCase(AbslView(value), AbslView(kScheme))) return nullptr;
  return keys->Find(value.substr(kScheme.size()));
}

}  // namespace

Gate::Gate(std::optional<Keys> keys) {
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

absl::StatusOr<std::string> Gate::Enter(const grpc::ServerContextBase& context, Right right) const {
  if (closed_) return ServerStopping();
  const std::shared_ptr<const Keys> current = keys();
  if (current == nullptr) return NameOf(context);
  const Keys::Holder* holder = HolderOf(context, current.get());
  if (holder == nullptr) {
    return Error(absl::StatusCode::kUnauthenticated, "KEY_REQUIRED",
                 "The call has no key that this server knows. Send one as the metadata "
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

std::string Gate::NameOf(const grpc::ServerContextBase& context) const {
  const std::shared_ptr<const Keys> current = keys();
  if (const Keys::Holder* holder = HolderOf(context, current.get())) return holder->name;
  if (const auto security = context.auth_context()) {
    const std::vector<grpc::string_ref> names = security->GetPeerIdentity();
    if (!names.empty()) return {names.front().begin(), names.front().end()};
  }
  const std::string peer = context.peer();
  return peer.substr(0, peer.rfind(':'));
}

}  // namespace pith::server

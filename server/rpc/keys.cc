#include "server/rpc/keys.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "core/base/error.h"
#include "core/base/names.h"
#include "server/rpc/setting_lines.h"

namespace pith::server {

absl::StatusOr<Keys> Keys::Read(const std::filesystem::path& path) {
  Keys keys;
  PITH_RETURN_IF_ERROR(
      ForEachSettingLine(path, [&](std::string_view line) { return keys.AddLine(line); }));
  if (!keys.entries_.empty()) return keys;
  return absl::InvalidArgumentError(
      Cat(Quote(path.string()), " holds no key. Add a line of the form NAME RIGHTS KEY."));
}

Keys Keys::OfOwner(std::string_view key) {
  Keys keys;
  keys.entries_.emplace_back(DigestOf(key),
                             Holder{.name = "owner", .may_explain = true, .may_manage = true});
  return keys;
}

const Keys::Holder* Keys::Find(std::string_view key) const {
  const Digest digest = DigestOf(key);
  const Holder* found = nullptr;
  for (const auto& [known, holder] : entries_) {
    if (CRYPTO_memcmp(known.data(), digest.data(), digest.size()) == 0) found = &holder;
  }
  return found;
}

Keys::Digest Keys::DigestOf(std::string_view key) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

absl::Status Keys::AddLine(std::string_view line) {
  constexpr std::size_t kShortestKey = 24;
  const std::vector<std::string> fields =
      absl::StrSplit(AbslView(line), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != 3) {
    return absl::InvalidArgumentError(
        "Write NAME RIGHTS KEY, with spaces between them and none within.");
  }
  Holder holder{.name = fields[0]};
  if (!CheckName("The name", holder.name).ok()) {
    return absl::InvalidArgumentError("Write the name in letters, digits, dots, - and _.");
  }
  for (const absl::string_view right : absl::StrSplit(fields[1], ',')) {
    if (right != "explain" && right != "manage") {
      return absl::InvalidArgumentError("The rights must be explain, manage or explain,manage.");
    }
    (right == "explain" ? holder.may_explain : holder.may_manage) = true;
  }
  const std::string& key = fields[2];
  if (key.size() < kShortestKey || !std::ranges::all_of(key, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        Cat("A key must have at least ", kShortestKey,
            " characters, all of them ASCII. Make one with: openssl rand -hex 32"));
  }
  if (Find(key) != nullptr) {
    return absl::InvalidArgumentError("An earlier line has the same key. Give each its own.");
  }
  entries_.emplace_back(DigestOf(key), std::move(holder));
  return absl::OkStatus();
}

}  // namespace pith::server

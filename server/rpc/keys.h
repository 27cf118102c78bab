#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::server {

// The bearer keys of a server; docs/security.md has the file's format. Only their digests are kept.
class Keys {
 public:
  struct Holder {
    std::string name;
    bool may_explain = false;
    bool may_manage = false;
  };

  // Errors name the line, and repeat nothing that is on it.
  static absl::StatusOr<Keys> Read(const std::filesystem::path& path);
  // One key, with every right.
  static Keys OfOwner(std::string_view key);

  // Null if there is no such key. Takes constant time, whatever the keys hold.
  const Holder* Find(std::string_view key) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest DigestOf(std::string_view key);
  absl::Status AddLine(std::string_view line);

  std::vector<std::pair<Digest, Holder>> entries_;
};

}  // namespace pith::server

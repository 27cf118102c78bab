#include "core/hub/digest.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>
#include <vector>

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::hub {
namespace {

bool IsHex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Digests `prefix` and then as much of `rest` as can be read.
absl::StatusOr<std::string> Digest(const EVP_MD* algorithm, std::string_view prefix,
                                   std::istream& rest) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  bool ok = context != nullptr && EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1 &&
            EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) == 1;
  std::vector<char> buffer(std::size_t{1} << 18);
  while (ok && rest) {
    rest.read(buffer.data(), std::ssize(buffer));
    ok = EVP_DigestUpdate(context.get(), buffer.data(), rest.gcount()) == 1;
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest = {};
  unsigned length = 0;
  if (!ok || EVP_DigestFinal_ex(context.get(), digest.data(), &length) != 1) {
    return absl::InternalError(Cat("OpenSSL cannot compute ", EVP_MD_get0_name(algorithm),
                                   ". Check that its configuration allows that digest."));
  }
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), length});
}

absl::StatusOr<std::string> DigestFile(const EVP_MD* algorithm, std::string_view prefix,
                                       const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return Unreadable(path, {errno, std::generic_category()});
  PITH_ASSIGN_OR_RETURN(std::string digest, Digest(algorithm, prefix, file));
  if (file.bad()) return Unreadable(path, std::make_error_code(std::errc::io_error));
  return digest;
}

}  // namespace

bool IsGitId(std::string_view text) { return text.size() == kGitIdLength && IsHex(text); }

bool IsSha256(std::string_view text) { return text.size() == kSha256Length && IsHex(text); }

absl::StatusOr<std::string> Sha256(std::string_view text) {
  std::istringstream nothing;
  return Digest(EVP_sha256(), text, nothing);
}

absl::StatusOr<std::string> FileSha256(const std::filesystem::path& path) {
  return DigestFile(EVP_sha256(), "", path);
}

absl::StatusOr<std::string> FileGitId(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return Unreadable(path, error);
  return DigestFile(EVP_sha1(), Cat("blob ", size) + '\0', path);
}

}  // namespace pith::hub

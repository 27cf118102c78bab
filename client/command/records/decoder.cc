#include "client/command/records/decoder.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace pith::cli {

absl::StatusOr<Decoder> Decoder::Open(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    const auto is = [&](const char* family) {
      return absl::StartsWithIgnoreCase(encoding, family);
    };
    return Decoder(converter, is("UTF-16") ? 2 : is("UTF-32") ? 4 : 1);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("\"", encoding,
                   "\" is not an encoding that `iconv -l` lists, such as utf-8 or windows-1252."));
}

std::string Decoder::Decode(std::string_view bytes) {
  pending_ += bytes;
  std::string text;
  char* in = pending_.data();
  std::size_t in_left = pending_.size();
  std::array<char, 4096> buffer;
  while (in_left > 0) {
    char* out = buffer.data();
    std::size_t out_left = buffer.size();
    const bool failed = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
    const int error = failed ? errno : 0;
    text.append(buffer.data(), out);
    if (error == 0 || error == E2BIG) continue;
    if (error == EINVAL && !bytes.empty()) break;
    text += '\xFF';
    const std::size_t skipped = std::min(unit_bytes_, in_left);
    in += skipped;
    in_left -= skipped;
  }
  pending_.erase(0, pending_.size() - in_left);
  return text;
}

}  // namespace pith::cli

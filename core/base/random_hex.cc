#include "core/base/random_hex.h"

#include <random>

#include <absl/strings/str_cat.h>

namespace pith {

std::string RandomHex(int digits) {
  thread_local std::random_device random;
  std::string text;
  while (std::ssize(text) < digits) absl::StrAppend(&text, absl::Hex(random(), absl::kZeroPad8));
  text.resize(digits);
  return text;
}

}  // namespace pith

// What the readers of all formats share: how names match, and how faults are worded.
#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

namespace pith::cli {

template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Without white space at either end, no-break and zero-width spaces included.
std::string Trim(const std::string& text);

std::string LowerCase(const std::string& text);

// Where `name` is among `names`: as spelled or, failing that, whatever the case, "_", "-" and
// spaces.
std::vector<std::size_t> FindName(const std::vector<std::string>& names, const std::string& name);

// The first few of `names`, shortened, for a message.
std::string ListNames(const std::vector<std::string>& names);

// One label, shortened and in quotes.
std::string QuoteLabel(const std::string& label);

// The part of `text` around the byte at `offset`, printable and in quotes. `text` must be UTF-8 up
// to there.
std::string QuoteAround(const std::string& text, std::size_t offset);

}  // namespace pith::cli

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/spec/config.h"
#include "core/text/unicode/offsets.h"
#include "core/text/units.h"
#include "core/text/windows.h"
#include "pith/v1/common.pb.h"

namespace pith::server {

// The caller's text, and the translation between its spans and byte ranges.
class InputText {
 public:
  explicit InputText(const v1::Input& input);

  const std::string& segment(int index) const { return segments_.at(index); }

  // Fails unless `span` is a non-empty part of the text. `field` names it in the error.
  absl::StatusOr<text::Range> ToRange(const v1::Span& span, std::string_view field) const;
  v1::Span ToSpan(const text::Range& range) const;

  absl::Status CheckSegment(int index, std::string_view field) const;

 private:
  std::array<std::string, 2> segments_;
  std::array<text::OffsetMap, 2> offsets_;
};

// An input, checked and tokenized.
struct TokenizedInput {
  InputText text;
  text::Encoding encoding;
  v1::Unit unit = v1::UNIT_WORD;  // Never unspecified.
  std::vector<text::Unit> units;
  std::vector<text::Range> protect;
  // If the input is too long and is to be read through one of these. Until that `window` is chosen,
  // `encoding` and `units` are the whole input's.
  std::vector<text::Window> windows;
  std::optional<int> window;
  const model::Config* config = nullptr;  // The reader's.

  bool awaits_window() const { return !windows.empty() && !window; }
  // Both only while it awaits a window.
  text::Encoding EncodeWindow(int index) const;
  void ReadWindow(int index);

  // The memory that it holds.
  std::int64_t bytes() const;

  int unit_count() const { return static_cast<int>(units.size()); }
  bool truncated() const { return encoding.original_tokens > std::ssize(encoding.tokens); }
};

// What tokenizing needs of a model.
struct Reader {
  const model::Config& config;
  const text::Tokenizer& tokenizer;
  std::string_view model_name;
  int max_tokens = 0;
  // Otherwise OVERFLOW_WINDOWS refuses what is too long.
  bool reads_windows = false;
  // If not 0, where an input without a limit of its own is cut if it asks to be.
  int stated_max_tokens = 0;
  const text::Template* form = nullptr;  // A task's.
};

absl::StatusOr<TokenizedInput> TokenizeInput(const Reader& reader, const v1::Input& input,
                                             v1::Unit unit);

}  // namespace pith::server

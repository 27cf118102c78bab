#include "server/request/tokenized_input.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/model/serve/classifier.h"
#include "server/request/enums.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"

namespace pith::server {
namespace {

absl::StatusOr<std::vector<text::Range>> ProtectedRanges(const v1::Input& input,
                                                         const InputText& text) {
  PITH_RETURN_IF_ERROR(
      CheckCount("input.protected_spans", input.protected_spans_size(), kMaxSpans));
  PITH_RETURN_IF_ERROR(CheckCount("input.protected_segments", input.protected_segments_size(), 2));
  std::vector<text::Range> ranges;
  for (const int segment : input.protected_segments()) {
    PITH_RETURN_IF_ERROR(text.CheckSegment(segment, "input.protected_segments"));
    ranges.push_back({segment, 0, static_cast<int>(text.segment(segment).size())});
  }
  for (int i = 0; i < input.protected_spans_size(); ++i) {
    PITH_ASSIGN_OR_RETURN(
        ranges.emplace_back(),
        text.ToRange(input.protected_spans(i), Cat("input.protected_spans[", i, "]")));
  }
  return ranges;
}

void FindUnits(TokenizedInput& input) {
  input.units = text::SplitIntoUnits(input.text.segment(0), input.text.segment(1), input.encoding,
                                     FromProto(input.unit), input.protect);
}

// None if `whole` has at most `limit` tokens.
absl::StatusOr<std::vector<text::Window>> FindWindows(const text::Encoding& whole, int limit,
                                                      const v1::WindowOptions& options) {
  constexpr double kDefaultOverlap = 0.5;
  constexpr double kMaxOverlap = 0.9;
  const double overlap = options.has_overlap() ? options.overlap() : kDefaultOverlap;
  PITH_RETURN_IF_ERROR(CheckRange("input.windows.overlap", overlap, 0, kMaxOverlap));
  const int tokens = whole.original_tokens;
  if (tokens <= limit) return std::vector<text::Window>();

  const auto too_long = [&](std::string_view cause) {
    return InvalidArgument("INPUT_TOO_LONG", cause, {{"tokens", tokens}, {"max_tokens", limit}});
  };
  const int fixed = text::FixedTokens(whole);
  if (limit - fixed < limit / 4) {
    return too_long(Cat("The shorter segment, the special tokens and any template take ", fixed,
                        " of a window's ", limit,
                        " tokens, which leaves less than a quarter for the longer one. ",
                        "Shorten the shorter segment, or ask to truncate instead."));
  }
  std::vector<text::Window> windows = text::CutIntoWindows(whole, limit - fixed, overlap);
  if (std::ssize(windows) <= kMaxWindows) return windows;
  return too_long(Cat("The input's ", tokens, " tokens make ", windows.size(),
                      " windows but the limit is ", kMaxWindows,
                      ". Send it in parts, or lower input.windows.overlap."));
}

}  // namespace

InputText::InputText(const v1::Input& input)
    : segments_{input.text(), input.text_pair()},
      offsets_{text::OffsetMap(input.text()), text::OffsetMap(input.text_pair())} {}

absl::Status InputText::CheckSegment(int index, std::string_view field) const {
  if (index == 0 || (index == 1 && !segments_[1].empty())) return absl::OkStatus();
  return InvalidArgument(
      "INVALID_SPAN",
      Cat(field, " names segment ", index,
          ", which the input does not have. Use 0 for text and 1 for text_pair."),
      {{"field", field}});
}

absl::StatusOr<text::Range> InputText::ToRange(const v1::Span& span, std::string_view field) const {
  PITH_RETURN_IF_ERROR(CheckSegment(span.segment(), field));
  const text::OffsetMap& offsets = offsets_.at(span.segment());
  const bool in_bytes = span.end() == 0 && span.byte_end() != 0;
  const int start = in_bytes ? span.byte_start() : span.start();
  const int end = in_bytes ? span.byte_end() : span.end();
  const auto to_byte = [&](int offset) -> std::optional<int> {
    if (!in_bytes) return offsets.ToByte(offset);
    return offsets.ToCodePoint(offset) ? std::optional(offset) : std::nullopt;
  };
  if (const auto from = to_byte(start), to = to_byte(end); from && to && start < end) {
    return text::Range{span.segment(), *from, *to};
  }
  const std::size_t length = in_bytes ? segment(span.segment()).size() : offsets.code_points();
  return InvalidArgument(
      "INVALID_SPAN",
      Cat(field, " runs from ", start, " to ", end, " in a segment of ", length,
          in_bytes ? " bytes" : " code points",
          ". Give a start below the end, both within the segment and between characters."),
      {{"field", field}, {"start", start}, {"end", end}, {"length", length}});
}

v1::Span InputText::ToSpan(const text::Range& range) const {
  const text::OffsetMap& offsets = offsets_.at(range.segment);
  v1::Span span;
  span.set_segment(range.segment);
  span.set_start(offsets.ToCodePoint(range.begin).value());
  span.set_end(offsets.ToCodePoint(range.end).value());
  span.set_text(segment(range.segment).substr(range.begin, range.end - range.begin));
  span.set_byte_start(range.begin);
  span.set_byte_end(range.end);
  return span;
}

text::Encoding TokenizedInput::EncodeWindow(int index) const {
  const text::Window& part = windows[index];
  text::Encoding read =
      text::EncodeWindow(encoding, part, static_cast<int>(text.segment(part.range.segment).size()));
  model::FixHeadToken(*config, read);
  return read;
}

void TokenizedInput::ReadWindow(int index) {
  encoding = EncodeWindow(index);
  window = index;
  FindUnits(*this);
}

std::int64_t TokenizedInput::bytes() const {
  constexpr std::size_t kPerTextByte =
      1 + 2 * sizeof(int);  // Itself, and its place in the offsets.
  return static_cast<std::int64_t>(
      kPerTextByte * (text.segment(0).size() + text.segment(1).size()) +
      encoding.tokens.capacity() * sizeof(text::Token) + units.capacity() * sizeof(text::Unit) +
      protect.capacity() * sizeof(text::Range) + windows.capacity() * sizeof(text::Window));
}

absl::StatusOr<TokenizedInput> TokenizeInput(const Reader& reader, const v1::Input& input,
                                             v1::Unit unit) {
  if (const std::size_t bytes = input.text().size() + input.text_pair().size();
      bytes > kMaxTextBytes) {
    return InvalidArgument("TEXT_TOO_LARGE",
                           Cat("The input has ", bytes, " bytes but the limit is ", kMaxTextBytes,
                               ". Send only the part that the model should read."),
                           {{"bytes", bytes}, {"max_bytes", kMaxTextBytes}});
  }
  PITH_RETURN_IF_ERROR(CheckEnum("input.overflow", input.overflow()));
  if (input.has_windows() && input.overflow() != v1::OVERFLOW_WINDOWS) {
    return ConflictingFields("input.windows", v1::Overflow_Name(input.overflow()));
  }
  PITH_ASSIGN_OR_RETURN(unit, ReadUnit(unit));
  TokenizedInput tokenized{.text = InputText(input), .unit = unit, .config = &reader.config};
  PITH_ASSIGN_OR_RETURN(tokenized.protect, ProtectedRanges(input, tokenized.text));

  const bool own_limit = input.max_tokens() != 0 && input.max_tokens() < reader.max_tokens;
  const int limit = own_limit ? input.max_tokens() : reader.max_tokens;
  if (own_limit) {
    PITH_RETURN_IF_ERROR(CheckRange("input.max_tokens", limit, kFewestTokens, reader.max_tokens));
  }
  const int cut_at =
      input.max_tokens() == 0 && reader.stated_max_tokens > 0 ? reader.stated_max_tokens : limit;
  const bool truncates = input.overflow() == v1::OVERFLOW_TRUNCATE;
  const bool in_windows = reader.reads_windows && input.overflow() == v1::OVERFLOW_WINDOWS;
  const int encoded = in_windows ? std::numeric_limits<int>::max() : (truncates ? cut_at : limit);
  PITH_ASSIGN_OR_RETURN(
      tokenized.encoding,
      reader.form != nullptr
          ? reader.tokenizer.EncodeIn(*reader.form, input.text(), input.text_pair(), encoded)
          : reader.tokenizer.Encode(input.text(), input.text_pair(), encoded));
  const int tokens = tokenized.encoding.original_tokens;
  if (in_windows) {
    auto windows = FindWindows(tokenized.encoding, cut_at, input.windows());
    // What cannot be read in windows of the stated length may still fit the model's positions.
    if (!windows.ok()) windows = FindWindows(tokenized.encoding, limit, input.windows());
    PITH_ASSIGN_OR_RETURN(tokenized.windows, std::move(windows));
    const int last = std::max(static_cast<int>(tokenized.windows.size()) - 1, 0);
    PITH_RETURN_IF_ERROR(CheckRange("input.windows.index", input.windows().index(), 0, last));
  } else if (tokens > limit && !truncates) {
    return InvalidArgument(
        "INPUT_TOO_LONG",
        Cat("The input has ", tokens, " tokens", reader.form != nullptr ? " with its template" : "",
            " but ", own_limit ? "input.max_tokens" : Cat("model ", Quote(reader.model_name)),
            " accepts at most ", limit,
            ". Shorten it, or ask to truncate it (input.overflow = OVERFLOW_TRUNCATE)",
            reader.reads_windows ? " or to read it in windows (OVERFLOW_WINDOWS)." : "."),
        {{"tokens", tokens}, {"max_tokens", limit}});
  }
  if (tokenized.awaits_window() && input.windows().has_index()) {
    tokenized.ReadWindow(input.windows().index());
  } else {
    if (!tokenized.awaits_window()) model::FixHeadToken(reader.config, tokenized.encoding);
    FindUnits(tokenized);
  }
  return tokenized;
}

}  // namespace pith::server

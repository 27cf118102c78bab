#include "server/tokenized_input.h"

#include <optional>

#include "core/base/error.h"
#include "server/enums.h"
#include "server/limits.h"
#include "server/request_fields.h"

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
  PITH_ASSIGN_OR_RETURN(unit, ReadUnit(unit));
  TokenizedInput tokenized{.text = InputText(input), .unit = unit};
  PITH_ASSIGN_OR_RETURN(const auto protect, ProtectedRanges(input, tokenized.text));

  const bool own_limit = input.max_tokens() != 0 && input.max_tokens() < reader.max_tokens;
  const int limit = own_limit ? input.max_tokens() : reader.max_tokens;
  if (own_limit) {
    PITH_RETURN_IF_ERROR(CheckRange("input.max_tokens", limit, kFewestTokens, reader.max_tokens));
  }
  PITH_ASSIGN_OR_RETURN(tokenized.encoding,
                        reader.tokenizer.Encode(input.text(), input.text_pair(), limit));
  const int tokens = tokenized.encoding.original_tokens;
  if (tokens > limit && input.overflow() != v1::OVERFLOW_TRUNCATE) {
    return InvalidArgument(
        "INPUT_TOO_LONG",
        Cat("The input has ", tokens, " tokens but ",
            own_limit ? "input.max_tokens" : Cat("model ", Quote(reader.model_name)),
            " accepts at most ", limit,
            ". Shorten it, or ask to truncate it (input.overflow = OVERFLOW_TRUNCATE)."),
        {{"tokens", tokens}, {"max_tokens", limit}});
  }
  tokenized.units = text::SplitIntoUnits(input.text(), input.text_pair(), tokenized.encoding,
                                         FromProto(unit), protect);
  return tokenized;
}

}  // namespace pith::server

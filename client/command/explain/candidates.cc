#include "client/command/explain/candidates.h"

#include <algorithm>
#include <array>
#include <cwctype>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>

#include "client/command/records/fields.h"
#include "client/command/terminal/printable.h"
#include "core/base/error.h"
#include "core/base/utf8.h"

namespace pith::cli {
namespace {

std::u32string FoldedCodePoints(const std::string& text) { return ToUtf32(LowerCase(text)); }

// Wide scripts are written without spaces, so a word can end anywhere in them.
bool IsInsideWord(const std::u32string& text, std::size_t boundary) {
  const auto joins = [](char32_t c) { return std::iswalnum(c) != 0 && Columns(c) < 2; };
  return boundary > 0 && boundary < text.size() && joins(text[boundary - 1]) &&
         joins(text[boundary]);
}

bool IsProtected(const v1::Span& span, const v1::Input& input) {
  return std::ranges::count(input.protected_segments(), span.segment()) > 0 ||
         std::ranges::any_of(input.protected_spans(), [&](const v1::Span& fixed) {
           return fixed.segment() == span.segment() && fixed.start() < span.end() &&
                  span.start() < fixed.end();
         });
}

// Every unprotected occurrence of each word, in any case.
absl::StatusOr<v1::Candidate> FindWords(const std::string& words, const v1::Input& input) {
  const std::array texts = {FoldedCodePoints(input.text()), FoldedCodePoints(input.text_pair())};
  v1::Candidate candidate;
  for (const absl::string_view word :
       absl::StrSplit(words, absl::ByAnyChar(" ,\t\n"), absl::SkipEmpty())) {
    const std::u32string wanted = FoldedCodePoints(std::string(word));
    const int before = candidate.spans_size();
    for (const int segment : {0, 1}) {
      const std::u32string& text = texts[segment];
      for (auto at = text.find(wanted); at != std::u32string::npos;
           at = text.find(wanted, at + 1)) {
        if (IsInsideWord(text, at) || IsInsideWord(text, at + wanted.size())) continue;
        v1::Span span;
        span.set_segment(segment);
        span.set_start(at);
        span.set_end(at + wanted.size());
        if (!IsProtected(span, input)) *candidate.add_spans() = std::move(span);
      }
    }
    if (candidate.spans_size() == before) {
      return absl::InvalidArgumentError(
          absl::StrCat("The text has no word \"", word,
                       "\" that can be masked. Correct --keep, or use --spans."));
    }
  }
  return candidate;
}

absl::StatusOr<std::vector<v1::Candidate>> ParseCandidates(const std::string& json,
                                                           const std::string& field) {
  v1::ScoreRequest request;
  std::string cause = "it is empty";
  if (!json.empty()) {
    // Unknown fields are errors: a misspelled one would otherwise score the empty set.
    const auto status = google::protobuf::util::JsonStringToMessage(
        absl::StrCat(R"({"explanations":)", json, "}"), &request);
    if (status.ok() && !request.explanations().empty()) {
      return std::vector(request.explanations().begin(), request.explanations().end());
    }
    if (!status.ok()) cause = std::string(status.message()).substr(0, 200);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "The field \"", field, "\" cannot be scored (", absl::StripAsciiWhitespace(cause),
      R"(). Write a list such as [{"spans": [{"start": 8, "end": 14}]}] or )",
      R"([{"importances": [0.1, 0.7], "count": 1}].)"));
}

}  // namespace

absl::StatusOr<std::vector<v1::Candidate>> CandidatesFor(const Record& record,
                                                         const v1::Input& input,
                                                         const Options& options) {
  const CandidateFlags& flags = options.candidates;
  if (flags.empty())
    return ParseCandidates(record.explanations, options.read.fields.explanations.name);

  std::vector<v1::Candidate> candidates;
  for (const std::string& words : flags.keep) {
    PITH_ASSIGN_OR_RETURN(v1::Candidate candidate, FindWords(words, input));
    candidates.push_back(std::move(candidate));
  }
  candidates.insert(candidates.end(), flags.spans.begin(), flags.spans.end());
  for (const v1::Candidate& importances : flags.importances) {
    for (const double fraction : options.request.fractions()) {
      candidates.emplace_back(importances).set_fraction(fraction);
    }
    for (const int count : options.request.counts()) {
      candidates.emplace_back(importances).set_count(count);
    }
  }
  return candidates;
}

}  // namespace pith::cli

#include "core/text/tokenizer/added_token_search.h"

#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace pith::text {
namespace {

// Every token that transformers would find in a text as a special one.
std::vector<AddedToken> SpecialTokens(const PipelineSpec& spec, const Spellings& spellings) {
  std::vector<AddedToken> tokens;
  absl::flat_hash_set<std::int32_t> seen;
  for (const AddedToken& marker : spec.markers) {
    if (seen.insert(marker.id).second) tokens.push_back(marker);
  }
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special && seen.insert(token.id).second) tokens.push_back(token);
  }
  std::vector<std::int32_t> ids = spec.reserved_ids;
  if (spec.unknown_id) ids.push_back(*spec.unknown_id);
  for (const std::int32_t id : ids) {
    if (!seen.insert(id).second) continue;
    tokens.push_back({.content = std::string(spellings.Find(id).value_or("")),
                      .id = id,
                      .special = true,
                      .normalized = false});
  }
  return tokens;
}

}  // namespace

absl::StatusOr<AddedTokenSearch> MakeSearch(const PipelineSpec& spec, const Spellings& spellings) {
  // Matching tries each added token at every position, so its length is limited. Normalisation can
  // lengthen it.
  constexpr std::size_t kMaxLength = 4096;
  constexpr std::size_t kMaxTotalLength = 1 << 24;
  std::size_t total_length = 0;
  AddedTokenSearch search;
  const auto add = [&](const AddedToken& token, Finders* finders) {
    Chars pattern = DecodeUtf8(token.content);
    if (token.normalized && pattern.size() <= kMaxLength) {
      pattern = spec.normalizer(std::move(pattern));
    }
    total_length += pattern.size();
    if (pattern.size() > kMaxLength || total_length > kMaxTotalLength) {
      return absl::DataLossError(Cat("the added token ", Quote(token.content),
                                     " passes the limit of ", kMaxLength, " characters, or of ",
                                     kMaxTotalLength, " for all."));
    }
    for (Finders* each : {finders, &search.in_template}) {
      if (each != nullptr)
        (token.normalized ? each->normalized : each->verbatim).Add(pattern, token);
    }
    return absl::OkStatus();
  };

  const absl::flat_hash_set<std::int32_t> reserved(spec.reserved_ids.begin(),
                                                   spec.reserved_ids.end());
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special || reserved.contains(token.id)) continue;
    PITH_RETURN_IF_ERROR(add(token, &search.read));
  }
  for (const AddedToken& marker : spec.markers) search.marker_ids.insert(marker.id);
  for (const AddedToken& token : SpecialTokens(spec, spellings)) {
    const bool read = spec.traits.reads_markers && search.marker_ids.contains(token.id);
    Finders* const otherwise = spec.splits_special_tokens ? nullptr : &search.noticed;
    PITH_RETURN_IF_ERROR(add(token, read ? &search.read : otherwise));
  }
  return search;
}

}  // namespace pith::text

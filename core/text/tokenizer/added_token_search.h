#pragma once

#include <cstdint>

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include "core/text/tokenizer/steps/pipeline_spec.h"
#include "core/text/tokenizer/steps/spellings.h"

namespace pith::text {

// Added tokens, some looked for before normalisation and the others after it.
struct Finders {
  AddedTokenFinder verbatim;
  AddedTokenFinder normalized;
};

// A text's added tokens are `read` as one token each, or only `noticed`.
struct AddedTokenSearch {
  Finders read;
  Finders noticed;
  Finders in_template;  // Both kinds, with AddedToken::special on all that a caller may not spell.
  absl::flat_hash_set<std::int32_t> marker_ids;
};

// An error's message is a cause for MalformedFile().
absl::StatusOr<AddedTokenSearch> MakeSearch(const PipelineSpec& spec, const Spellings& spellings);

}  // namespace pith::text

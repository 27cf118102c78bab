#include "core/text/tokenizer/files/added_token_lists.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace pith::text {
namespace {

std::map<std::int32_t, AddedToken> AddedTokensById(const TokenizerConfig& config,
                                                   const PipelineSpec& spec) {
  std::map<std::int32_t, AddedToken> by_id;
  for (const AddedToken& token : spec.added_tokens) by_id[token.id] = token;
  for (const AddedToken& token : config.added_tokens) {
    if (config.has_token_list || !by_id.contains(token.id)) by_id[token.id] = token;
  }
  return by_id;
}

void NoteUnlistedToken(const TokenizerConfig& config, PipelineSpec& spec) {
  std::set<std::string> listed;
  for (const AddedToken& token : config.added_tokens) listed.insert(token.content);
  const auto unlisted = std::ranges::find_if(spec.added_tokens, [&](const AddedToken& token) {
    return !token.special && !listed.contains(token.content);
  });
  if (unlisted == spec.added_tokens.end()) return;
  spec.traits.notes.push_back(
      Cat("tokenizer.json adds the token ", Quote(unlisted->content),
          ", which added_tokens_decoder in tokenizer_config.json lacks. Pith assumes transformers "
          "4, which keeps it; transformers 5 drops it."));
}

}  // namespace

// transformers numbers new tokens on from the vocabulary, whatever ids the files state. Where that
// differs from the stated id, nothing tells which one the model was trained with.
absl::StatusOr<Vocabulary> MergeAddedTokens(const TokenizerConfig& config, bool has_class,
                                            PipelineSpec& spec) {
  if (has_class && config.has_token_list) NoteUnlistedToken(config, spec);
  std::map<std::int32_t, AddedToken> by_id = AddedTokensById(config, spec);
  const std::set extra(config.extra_special_tokens.begin(), config.extra_special_tokens.end());
  std::set<std::string> with_role;
  for (const auto& [role, token] : config.roles) with_role.insert(token);

  spec.added_tokens.clear();
  Vocabulary ids;
  auto next_id = static_cast<std::int32_t>(spec.vocabulary.size() + spec.repeated_pieces.size());
  for (auto& [stated_id, token] : by_id) {
    if (token.content.empty() || ids.contains(token.content)) continue;
    const bool has_role = with_role.contains(token.content);
    token.special = token.special || has_role || extra.contains(token.content);
    const bool is_marker = token.special && !has_role;
    const bool is_read = !token.special || (is_marker && spec.traits.reads_markers);
    const std::optional<std::int32_t> known_id = FindId(spec.vocabulary, token.content);
    token.id = known_id ? *known_id : next_id++;
    if (!known_id && is_read && token.id != stated_id) {
      return absl::DataLossError(Cat("the vocabulary's next free id is ", token.id,
                                     " but the added token ", Quote(token.content), " has id ",
                                     stated_id, "."));
    }
    ids[token.content] = token.id;
    if (is_marker) spec.markers.push_back(token);
    spec.added_tokens.push_back(std::move(token));
  }

  // Then come the special tokens that are only named: a class's own, and after them the markers.
  for (const std::string& token : with_role) {
    if (has_class && !ids.contains(token) && !spec.vocabulary.contains(token)) ++next_id;
  }
  for (const std::string& content : config.extra_special_tokens) {
    if (content.empty() || ids.contains(content) || with_role.contains(content)) continue;
    const std::optional<std::int32_t> known_id = FindId(spec.vocabulary, content);
    ids[content] = known_id ? *known_id : next_id++;
    spec.markers.push_back(
        {.content = content, .id = ids[content], .special = true, .normalized = false});
    if (!known_id) spec.added_tokens.push_back(spec.markers.back());
  }
  return ids;
}

}  // namespace pith::text

#include "core/text/tokenizer/pipeline.h"

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/error.h"
#include "core/text/tokenizer/steps/spellings.h"

namespace pith::text {
namespace {

// Keeps offsets and token counts within an int, however much normalisation expands a text.
constexpr std::size_t kMaxTextBytes = 100'000'000;

absl::Status CheckText(std::string_view field, std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    return InvalidArgument("INPUT_TOO_LONG",
                           Cat(field, " holds ", FormatBytes(text.size()), " but may hold at most ",
                               FormatBytes(kMaxTextBytes), ". Shorten it."));
  }
  if (const std::size_t valid = ValidUtf8Prefix(text); valid < text.size()) {
    return InvalidArgument(
        "INVALID_UTF8", Cat(field, " is not valid UTF-8 at byte ", valid, ". Convert it to UTF-8."),
        {{"field", field}, {"byte", valid}});
  }
  return absl::OkStatus();
}

std::vector<std::int32_t> IdsAddedBy(const PostProcessor& processor) {
  std::vector<std::int32_t> ids;
  for (const std::vector<Slot>* slots : {&processor.single, &processor.pair}) {
    for (const Slot& slot : *slots) {
      if (!slot.segment) ids.push_back(slot.id);
    }
  }
  return ids;
}

Spellings SpellingsOf(const PipelineSpec& spec) {
  std::vector<std::pair<std::int32_t, std::string_view>> entries;
  entries.reserve(spec.vocabulary.size() + spec.repeated_pieces.size() + spec.added_tokens.size());
  for (const auto& [piece, id] : spec.vocabulary) entries.emplace_back(id, piece);
  for (const auto& [id, piece] : spec.repeated_pieces) entries.emplace_back(id, piece);
  // Two pieces may share an id. The choice must not depend on the hash table's order.
  std::ranges::sort(entries);
  for (const AddedToken& token : spec.added_tokens) entries.emplace_back(token.id, token.content);
  return Spellings(entries);
}

// Added tokens, some looked for before normalisation and the others after it.
struct Finders {
  AddedTokenFinder verbatim;
  AddedTokenFinder normalized;
};

// A text's added tokens are `read` as one token each, or only `noticed`.
struct AddedTokenSearch {
  Finders read;
  Finders noticed;
  absl::flat_hash_set<std::int32_t> marker_ids;
};

// Every special token that transformers would find in a text and Pith does not.
std::vector<AddedToken> UnreadSpecialTokens(const PipelineSpec& spec, const Spellings& spellings) {
  if (spec.splits_special_tokens) return {};
  std::vector<AddedToken> tokens;
  absl::flat_hash_set<std::int32_t> seen;
  for (const AddedToken& marker : spec.markers) {
    if (seen.insert(marker.id).second && !spec.traits.reads_markers) tokens.push_back(marker);
  }
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special && seen.insert(token.id).second) tokens.push_back(token);
  }
  std::vector<std::int32_t> ids = spec.reserved_ids;
  if (spec.unknown_id) ids.push_back(*spec.unknown_id);
  for (const std::int32_t id : ids) {
    if (!seen.insert(id).second) continue;
    tokens.push_back(
        {.content = std::string(spellings.Find(id).value_or("")), .id = id, .normalized = false});
  }
  return tokens;
}

absl::StatusOr<AddedTokenSearch> MakeSearch(const PipelineSpec& spec, const Spellings& spellings) {
  // Matching tries each added token at every position, so its length is limited. Normalisation can
  // lengthen it.
  constexpr std::size_t kMaxLength = 4096;
  constexpr std::size_t kMaxTotalLength = 1 << 24;
  std::size_t total_length = 0;
  const auto add = [&](const AddedToken& token, Finders& finders) {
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
    (token.normalized ? finders.normalized : finders.verbatim).Add(pattern, token);
    return absl::OkStatus();
  };

  const absl::flat_hash_set<std::int32_t> reserved(spec.reserved_ids.begin(),
                                                   spec.reserved_ids.end());
  AddedTokenSearch search;
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special || reserved.contains(token.id)) continue;
    PITH_RETURN_IF_ERROR(add(token, search.read));
  }
  for (const AddedToken& marker : spec.markers) {
    search.marker_ids.insert(marker.id);
    if (spec.traits.reads_markers) PITH_RETURN_IF_ERROR(add(marker, search.read));
  }
  for (const AddedToken& token : UnreadSpecialTokens(spec, spellings)) {
    PITH_RETURN_IF_ERROR(add(token, search.noticed));
  }
  return search;
}

class Pipeline final : public Tokenizer {
 public:
  Pipeline(PipelineSpec spec, AddedTokenSearch search, std::unique_ptr<const SubwordModel> model,
           Spellings spellings)
      : search_(std::move(search)),
        normalizer_(std::move(spec.normalizer)),
        pre_tokenizer_(std::move(spec.pre_tokenizer)),
        model_(std::move(model)),
        post_processor_(std::move(spec.post_processor)),
        spellings_(std::move(spellings)),
        mask_id_(spec.mask_id),
        special_ids_(spec.reserved_ids),
        traits_(std::move(spec.traits)) {
    if (spec.unknown_id) special_ids_.push_back(*spec.unknown_id);
    for (const AddedToken& token : spec.added_tokens) {
      if (token.special) special_ids_.push_back(token.id);
    }
  }

  absl::StatusOr<Encoding> Encode(std::string_view text, std::string_view pair,
                                  int max_tokens) const override try {
    PITH_RETURN_IF_ERROR(CheckText("text", text));
    PITH_RETURN_IF_ERROR(CheckText("text_pair", pair));
    std::optional<std::int32_t> marker;
    std::optional<std::int32_t> special;
    const TokenSink notice = [&](const Subword& token) {
      auto& first = search_.marker_ids.contains(token.id) ? marker : special;
      if (!first) first = token.id;
    };
    PITH_ASSIGN_OR_RETURN(
        Encoding encoding,
        PostProcess(post_processor_, {Tokenize(0, text, notice), Tokenize(1, pair, notice)},
                    max_tokens));
    encoding.split_marker = marker;
    encoding.split_special = special;
    return encoding;
  } catch (const std::bad_alloc&) {
    return Error(
        absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
        "There is not enough memory to tokenize the input. Shorten it or try again later.");
  }

  std::string_view Piece(std::int32_t id) const override {
    return spellings_.Find(id).value_or("");
  }

  std::optional<std::int32_t> mask_id() const override { return mask_id_; }

  std::vector<std::int32_t> OrdinaryIds() const override {
    const absl::flat_hash_set<std::int32_t> special(special_ids_.begin(), special_ids_.end());
    std::vector<std::int32_t> ids;
    for (const std::int32_t id : spellings_.ids()) {
      if (!Piece(id).empty() && !special.contains(id)) ids.push_back(id);
    }
    return ids;
  }

  const TokenizerTraits& traits() const override { return traits_; }

 private:
  using TokenSink = std::function<void(const Subword&)>;

  Segment Tokenize(int segment, std::string_view text, const TokenSink& notice) const {
    std::vector<Token> tokens;
    int words = 0;
    const auto append_word = [&](std::span<const Subword> pieces) {
      for (const Subword& piece : pieces) {
        tokens.push_back(
            {.id = piece.id, .range = Range{segment, piece.begin, piece.end}, .word = words});
      }
      ++words;
    };
    const auto on_added_token = [&](const Subword& token) { append_word({&token, 1}); };
    std::vector<Subword> subwords;
    const WordSink on_word = [&](CharSpan word) {
      subwords.clear();
      model_->Split(word, subwords);
      append_word(subwords);
    };

    const auto ignore = [](CharSpan /*text*/) {};
    const auto on_normalized = [&](CharSpan normalized) {
      search_.noticed.normalized.Split(normalized, notice, ignore);
      pre_tokenizer_(normalized, on_word);
    };
    search_.read.verbatim.Split(DecodeUtf8(text), on_added_token, [&](CharSpan verbatim) {
      search_.noticed.verbatim.Split(verbatim, notice, ignore);
      search_.read.normalized.Split(normalizer_(Chars(verbatim.begin(), verbatim.end())),
                                    on_added_token, on_normalized);
    });
    return {text, std::move(tokens)};
  }

  AddedTokenSearch search_;
  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  std::unique_ptr<const SubwordModel> model_;
  PostProcessor post_processor_;
  Spellings spellings_;
  std::optional<std::int32_t> mask_id_;
  std::vector<std::int32_t> special_ids_;
  TokenizerTraits traits_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<const Tokenizer>> MakePipeline(PipelineSpec spec) {
  Spellings spellings = SpellingsOf(spec);
  const std::vector<std::int32_t> layout_ids = IdsAddedBy(spec.post_processor);
  for (const std::int32_t id : layout_ids) {
    if (!spellings.Find(id)) {
      return absl::DataLossError(Cat("the post-processor adds id ", id, ", which no token has."));
    }
    spec.reserved_ids.push_back(id);
  }
  std::erase_if(spec.markers, [&](const AddedToken& token) {
    return std::ranges::count(layout_ids, token.id) > 0;
  });
  for (const AddedToken& marker : spec.markers) spec.traits.markers.push_back(marker.content);

  const auto make_model = [&](const auto& options) {
    return MakeSubwordModel(options, spec.vocabulary, spec.reserved_ids);
  };
  PITH_ASSIGN_OR_RETURN(auto model, std::visit(make_model, spec.model));
  PITH_ASSIGN_OR_RETURN(AddedTokenSearch search, MakeSearch(spec, spellings));
  return std::make_unique<Pipeline>(std::move(spec), std::move(search), std::move(model),
                                    std::move(spellings));
}

}  // namespace pith::text

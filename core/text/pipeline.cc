#include "core/text/pipeline.h"

#include <algorithm>
#include <new>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/error.h"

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

class Pipeline final : public Tokenizer {
 public:
  Pipeline(PipelineSpec spec, std::unique_ptr<const SubwordModel> model, Spellings spellings)
      : normalizer_(std::move(spec.normalizer)),
        pre_tokenizer_(std::move(spec.pre_tokenizer)),
        model_(std::move(model)),
        post_processor_(std::move(spec.post_processor)),
        spellings_(std::move(spellings)),
        mask_id_(spec.mask_id),
        special_ids_(spec.reserved_ids) {
    if (spec.unknown_id) special_ids_.push_back(*spec.unknown_id);
    for (const AddedToken& token : spec.added_tokens) {
      if (token.special) special_ids_.push_back(token.id);
      if (token.special || std::ranges::count(spec.reserved_ids, token.id) > 0) continue;
      if (token.normalized) {
        normalized_tokens_.Add(normalizer_(DecodeUtf8(token.content)), token);
      } else {
        verbatim_tokens_.Add(DecodeUtf8(token.content), token);
      }
    }
  }

  absl::StatusOr<Encoding> Encode(std::string_view text, std::string_view pair,
                                  int max_tokens) const override try {
    PITH_RETURN_IF_ERROR(CheckText("text", text));
    PITH_RETURN_IF_ERROR(CheckText("text_pair", pair));
    return PostProcess(post_processor_, {Tokenize(0, text), Tokenize(1, pair)}, max_tokens);
  } catch (const std::bad_alloc&) {
    return Error(
        absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
        "There is not enough memory to tokenize the input. Shorten it or try again later.");
  }

  std::string_view Piece(std::int32_t id) const override {
    const auto entry = spellings_.find(id);
    return entry == spellings_.end() ? std::string_view() : entry->second;
  }

  std::optional<std::int32_t> mask_id() const override { return mask_id_; }

  std::vector<std::int32_t> OrdinaryIds() const override {
    const absl::flat_hash_set<std::int32_t> special(special_ids_.begin(), special_ids_.end());
    std::vector<std::int32_t> ids;
    for (const auto& [id, piece] : spellings_) {
      if (!piece.empty() && !special.contains(id)) ids.push_back(id);
    }
    std::ranges::sort(ids);
    return ids;
  }

 private:
  Segment Tokenize(int segment, std::string_view text) const {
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

    verbatim_tokens_.Split(DecodeUtf8(text), on_added_token, [&](CharSpan verbatim) {
      normalized_tokens_.Split(normalizer_(Chars(verbatim.begin(), verbatim.end())), on_added_token,
                               [&](CharSpan normalized) { pre_tokenizer_(normalized, on_word); });
    });
    return {text, std::move(tokens)};
  }

  AddedTokenFinder verbatim_tokens_;
  Normalizer normalizer_;
  AddedTokenFinder normalized_tokens_;
  PreTokenizer pre_tokenizer_;
  std::unique_ptr<const SubwordModel> model_;
  PostProcessor post_processor_;
  Spellings spellings_;
  std::optional<std::int32_t> mask_id_;
  std::vector<std::int32_t> special_ids_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<const Tokenizer>> MakePipeline(PipelineSpec spec) {
  Spellings spellings;
  for (const auto& [piece, id] : spec.vocabulary) {
    // Two pieces may share an id. The choice must not depend on the hash table's order.
    std::string& spelling = spellings[id];
    spelling = std::max(spelling, piece);
  }
  for (const AddedToken& token : spec.added_tokens) spellings[token.id] = token.content;

  for (const std::int32_t id : IdsAddedBy(spec.post_processor)) {
    if (!spellings.contains(id)) {
      return absl::DataLossError(Cat("the post-processor adds id ", id, ", which no token has."));
    }
    spec.reserved_ids.push_back(id);
  }

  const auto make_model = [&](const auto& options) {
    return MakeSubwordModel(options, spec.vocabulary, spec.reserved_ids);
  };
  PITH_ASSIGN_OR_RETURN(auto model, std::visit(make_model, spec.model));
  return std::make_unique<Pipeline>(std::move(spec), std::move(model), std::move(spellings));
}

}  // namespace pith::text

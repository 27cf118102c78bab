#include "core/text/tokenizer/pipeline.h"

#include <algorithm>
#include <array>
#include <functional>
#include <new>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "core/base/error.h"
#include "core/text/tokenizer/added_token_search.h"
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

absl::Status NoMemoryToTokenize() {
  return Error(absl::StatusCode::kResourceExhausted, "OUT_OF_MEMORY",
               "There is not enough memory to tokenize the input. Shorten it or try again later.");
}

absl::Status CheckRoomForTemplate(const std::vector<Slot>& slots, int max_tokens) {
  const auto own = std::ranges::count_if(slots, [](const Slot& slot) { return !slot.segment; });
  if (own < max_tokens) return absl::OkStatus();
  return InvalidArgument(
      "TOKEN_LIMIT_TOO_LOW",
      Cat("The limit of ", max_tokens, " tokens has no room for a text beside the ", own,
          " of the task's template. Raise it, or shorten the template."),
      {{"max_tokens", max_tokens}, {"special_tokens", own}});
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
        guards_tags_(spec.guards_tags),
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
    PITH_ASSIGN_OR_RETURN(Encoding encoding, PostProcess(post_processor_,
                                                         {TokenizeSegment(0, text, notice),
                                                          TokenizeSegment(1, pair, notice)},
                                                         max_tokens));
    encoding.split_marker = marker;
    encoding.split_special = special;
    return encoding;
  } catch (const std::bad_alloc&) {
    return NoMemoryToTokenize();
  }

  absl::StatusOr<Encoding> EncodeIn(const Template& form, std::string_view text,
                                    std::string_view pair, int max_tokens) const override try {
    PITH_RETURN_IF_ERROR(CheckText("text", text));
    PITH_RETURN_IF_ERROR(CheckText("text_pair", pair));
    std::array segments = {Segment{text}, Segment{pair}};
    std::optional<std::int32_t> special;
    std::vector<Slot> slots;
    for (const Slot& slot : form.second.empty() ? post_processor_.single : post_processor_.pair) {
      if (!slot.segment) {
        if (form.add_special_tokens) slots.push_back(slot);
        continue;
      }
      const FilledParts filled(slot.segment == 0 ? form.first : form.second, segments);
      const auto counts = [&](const AddedToken& token, int begin, int end) {
        const bool is_tag = token.content.starts_with('<') && token.content.ends_with('>');
        const bool guarded = token.special || (guards_tags_ && is_tag);
        if (!guarded || filled.IsOwn(begin, end)) return true;
        if (!special) special = token.id;
        return false;
      };
      filled.Distribute(Tokenize(0, filled.text(), search_.in_template, counts, nullptr),
                        slot.type_id, segments, slots);
    }
    PITH_RETURN_IF_ERROR(CheckRoomForTemplate(slots, max_tokens));
    const PostProcessor layout{slots, slots, post_processor_.trim_offsets,
                               post_processor_.cuts_start};
    PITH_ASSIGN_OR_RETURN(Encoding encoding, PostProcess(layout, std::move(segments), max_tokens));
    encoding.split_special = special;
    return encoding;
  } catch (const std::bad_alloc&) {
    return NoMemoryToTokenize();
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

  Segment TokenizeSegment(int segment, std::string_view text, const TokenSink& notice) const {
    return {text, Tokenize(segment, text, search_.read, nullptr, notice)};
  }

  // `counts` and `notice` may be null.
  std::vector<Token> Tokenize(int segment, std::string_view text, const Finders& read,
                              const AddedTokenFinder::Filter& counts,
                              const TokenSink& notice) const {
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
      if (notice) search_.noticed.normalized.Split(normalized, notice, ignore);
      pre_tokenizer_(normalized, on_word);
    };
    const auto on_verbatim = [&](CharSpan verbatim) {
      if (notice) search_.noticed.verbatim.Split(verbatim, notice, ignore);
      read.normalized.Split(normalizer_(Chars(verbatim.begin(), verbatim.end())), on_added_token,
                            on_normalized, counts);
    };
    read.verbatim.Split(DecodeUtf8(text), on_added_token, on_verbatim, counts);
    return tokens;
  }

  AddedTokenSearch search_;
  Normalizer normalizer_;
  PreTokenizer pre_tokenizer_;
  std::unique_ptr<const SubwordModel> model_;
  PostProcessor post_processor_;
  Spellings spellings_;
  std::optional<std::int32_t> mask_id_;
  bool guards_tags_;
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

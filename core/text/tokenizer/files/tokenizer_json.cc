#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_files.h"

namespace pith::text {
namespace {

constexpr std::size_t kMaxTemplateSlots = 64;

// Early releases of tokenizers wrote no type, and tell the models apart by their fields.
std::string ModelTypeOf(const Json& model) {
  if (model.contains("type")) return TypeOf(model);
  if (model.contains("merges")) return "BPE";
  if (model.at("vocab").is_array()) return "Unigram";
  return model.contains("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

class Reader {
 public:
  explicit Reader(std::filesystem::path path) : path_(std::move(path)) {}

  absl::StatusOr<PipelineSpec> Read(const Json& root) && {
    // Padding and the length to truncate to are the caller's to choose, and Pith never decodes.
    PITH_RETURN_IF_ERROR(
        CheckOptions(path_, root, "the tokenizer",
                     {"version", "truncation", "padding", "decoder", "model", "added_tokens",
                      "normalizer", "pre_tokenizer", "post_processor"}));
    PITH_RETURN_IF_ERROR(ReadModel(root.at("model")));
    PITH_RETURN_IF_ERROR(ReadAddedTokens(Field(root, "added_tokens")));
    PITH_RETURN_IF_ERROR(ReadTextSteps(path_, root, spec_));
    PITH_RETURN_IF_ERROR(ReadPostProcessors(Field(root, "post_processor")));
    const Json& truncation = Field(root, "truncation");
    spec_.post_processor.cuts_start =
        truncation.is_object() && Field(truncation, "direction") == "Left";
    return std::move(spec_);
  }

 private:
  absl::Status ReadModel(const Json& model) {
    const std::string type = ModelTypeOf(model);
    if (type == "Unigram") return ReadUnigram(model);
    if (type != "WordPiece" && type != "BPE") {
      return Unsupported(path_, Cat("the model ", Quote(type)));
    }
    PITH_ASSIGN_OR_RETURN(spec_.vocabulary, ParseVocabulary(path_, model.at("vocab")));
    return type == "BPE" ? ReadBpe(model) : ReadWordPiece(model);
  }

  absl::Status ReadWordPiece(const Json& model) {
    PITH_RETURN_IF_ERROR(CheckOptions(
        path_, model, "WordPiece",
        {"vocab", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"}));
    auto& options = spec_.model.emplace<WordPieceOptions>();
    model.at("unk_token").get_to(options.unknown_token);
    model.at("continuing_subword_prefix").get_to(options.continuation_prefix);
    PITH_ASSIGN_OR_RETURN(
        options.max_word_length,
        ParseIndex(path_, model.at("max_input_chars_per_word"), "max_input_chars_per_word"));
    return absl::OkStatus();
  }

  absl::Status ReadBpe(const Json& model) {
    PITH_RETURN_IF_ERROR(CheckOptions(
        path_, model, "BPE",
        {"vocab", "merges", "unk_token", "fuse_unk", "dropout", "continuing_subword_prefix",
         "end_of_word_suffix", "byte_fallback", "ignore_merges"}));
    // Files list these options even when they are off.
    for (const char* option : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
      const Json& value = Field(model, option);
      if (std::ranges::count(Json::array({nullptr, false, 0, ""}), value) == 0) {
        return UnsupportedOption(path_, option, "BPE");
      }
    }
    auto& options = spec_.model.emplace<BpeOptions>();
    options.unknown_token = OptionalField<std::string>(model, "unk_token");
    options.fuse_unknown = OptionalField<bool>(model, "fuse_unk").value_or(false);
    options.byte_fallback = OptionalField<bool>(model, "byte_fallback").value_or(false);
    options.ignore_merges = OptionalField<bool>(model, "ignore_merges").value_or(false);
    for (const Json& entry : model.at("merges").get_ref<const Json::array_t&>()) {
      const absl::StatusOr<Merge> merge =
          entry.is_array() && entry.size() == 2
              ? FindMerge(spec_.vocabulary, entry[0].get<std::string>(),
                          entry[1].get<std::string>())
              : ParseMerge(spec_.vocabulary, entry.get<std::string>());
      if (!merge.ok()) {
        return MalformedFile(
            path_, Cat("at merge ", options.merges.size() + 1, ", ", merge.status().message()));
      }
      options.merges.push_back(*merge);
    }
    return absl::OkStatus();
  }

  absl::Status ReadUnigram(const Json& model) {
    PITH_RETURN_IF_ERROR(
        CheckOptions(path_, model, "Unigram", {"vocab", "unk_id", "byte_fallback"}));
    auto& options = spec_.model.emplace<UnigramOptions>();
    options.byte_fallback = OptionalField<bool>(model, "byte_fallback").value_or(false);
    if (const Json& id = Field(model, "unk_id"); !id.is_null()) {
      PITH_ASSIGN_OR_RETURN(options.unknown_id, ParseIndex(path_, id, "unk_id"));
    }
    const Json& entries = model.at("vocab");
    if (!entries.is_array() || entries.size() > kMaxTokenId) {
      return MalformedFile(path_,
                           Cat("the vocabulary should list at most ", kMaxTokenId, " pieces."));
    }
    for (const Json& entry : entries) {
      const auto id = static_cast<std::int32_t>(options.scores.size());
      if (!entry.is_array() || entry.size() != 2 || !entry[0].is_string() ||
          !entry[1].is_number()) {
        return MalformedFile(path_, Cat("piece ", id, " should be a text and a score."));
      }
      const auto [known, is_new] =
          spec_.vocabulary.try_emplace(entry[0].get_ref<const std::string&>(), id);
      if (!is_new)
        spec_.repeated_pieces.emplace_back(std::exchange(known->second, id), known->first);
      options.scores.push_back(entry[1].get<double>());
    }
    return absl::OkStatus();
  }

  absl::Status ReadAddedTokens(const Json& tokens) {
    for (const Json& token : tokens) {
      PITH_RETURN_IF_ERROR(CheckOptions(
          path_, token, "an added token",
          {"id", "content", "special", "normalized", "single_word", "lstrip", "rstrip"}));
      PITH_ASSIGN_OR_RETURN(spec_.added_tokens.emplace_back(),
                            ParseAddedToken(path_, token, token.at("id")));
    }
    return absl::OkStatus();
  }

  // Of a Sequence, one member lays the tokens out and the others only trim offsets.
  absl::Status ReadPostProcessors(const Json& step) {
    if (step.is_null()) return absl::OkStatus();
    if (TypeOf(step) != "Sequence") return ReadPostProcessor(step);
    int layouts = 0;
    for (const Json& member : step.at("processors").get_ref<const Json::array_t&>()) {
      const std::string type = TypeOf(member);
      if (type != "ByteLevel" && (type != "TemplateProcessing" || ++layouts > 1)) {
        return UnsupportedProcessor(step);
      }
      PITH_RETURN_IF_ERROR(ReadPostProcessor(member));
    }
    return CheckOptions(path_, step, "Sequence", {"processors"});
  }

  absl::Status ReadPostProcessor(const Json& step) {
    const std::string type = TypeOf(step);
    const bool trim_offsets = OptionalField<bool>(step, "trim_offsets").value_or(true);
    PostProcessor& processor = spec_.post_processor;
    if (type == "TemplateProcessing") {
      PITH_ASSIGN_OR_RETURN(processor.single, ReadTemplate(step, "single", {"A"}));
      PITH_ASSIGN_OR_RETURN(processor.pair, ReadTemplate(step, "pair", {"A", "B"}));
      return CheckOptions(path_, step, type, {"single", "pair", "special_tokens"});
    }
    if (type == "BertProcessing" || type == "RobertaProcessing") {
      PITH_ASSIGN_OR_RETURN(const auto cls,
                            ParseIndex(path_, step.at("cls").at(1), "the id of cls"));
      PITH_ASSIGN_OR_RETURN(const auto sep,
                            ParseIndex(path_, step.at("sep").at(1), "the id of sep"));
      if (type == "BertProcessing") {
        processor = BertPostProcessor(cls, sep);
        return CheckOptions(path_, step, type, {"cls", "sep"});
      }
      processor = RobertaPostProcessor(cls, sep, trim_offsets);
      return CheckOptions(path_, step, type, {"cls", "sep", "trim_offsets", "add_prefix_space"});
    }
    if (type == "ByteLevel") {
      processor.trim_offsets = trim_offsets;
      return CheckOptions(path_, step, type, {"add_prefix_space", "use_regex", "trim_offsets"});
    }
    return UnsupportedProcessor(step);
  }

  absl::StatusOr<std::vector<Slot>> ReadTemplate(const Json& step, const char* name,
                                                 const std::multiset<std::string>& expected) const {
    const auto malformed = [&](std::string_view cause) {
      return MalformedFile(path_, Cat("the template ", Quote(name), " ", cause));
    };
    std::vector<Slot> slots;
    std::multiset<std::string> sequences;
    for (const Json& entry : step.at(name)) {
      const bool is_sequence = entry.contains("Sequence");
      const Json& part = entry.at(is_sequence ? "Sequence" : "SpecialToken");
      const auto label = part.at("id").get<std::string>();
      PITH_ASSIGN_OR_RETURN(const auto type_id, ParseIndex(path_, part.at("type_id"), "type_id"));
      if (is_sequence) {
        sequences.insert(label);
        slots.push_back({.segment = label == "A" ? 0 : 1, .type_id = type_id});
      } else {
        for (const Json& value : step.at("special_tokens").at(label).at("ids")) {
          PITH_ASSIGN_OR_RETURN(const auto id,
                                ParseIndex(path_, value, Cat("the id of ", Quote(label))));
          slots.push_back({.id = id, .type_id = type_id});
        }
      }
      if (slots.size() > kMaxTemplateSlots) {
        return malformed(Cat("has more than ", kMaxTemplateSlots, " parts."));
      }
    }
    if (sequences != expected) return malformed("should hold each of its texts exactly once.");
    return slots;
  }

  // Includes the members of a Sequence, so that the user can recognise the step in an error.
  absl::Status UnsupportedProcessor(const Json& step) const {
    std::string members;
    for (const Json& member : Field(step, "processors")) {
      members += Cat(members.empty() ? " of " : ", ", TypeOf(member));
    }
    return Unsupported(path_,
                       Cat("the post_processor ", Quote(TypeOf(step)), Printable(members, 200)));
  }

  std::filesystem::path path_;
  PipelineSpec spec_;
};

}  // namespace

absl::StatusOr<PipelineSpec> ReadTokenizerJson(const std::filesystem::path& path) {
  return InterpretJsonFile(path, [&](const Json& root) { return Reader(path).Read(root); });
}

}  // namespace pith::text

// Reads the normaliser and the pre-tokeniser of tokenizer.json.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>

#include "core/text/tokenizer/files/json_fields.h"
#include "core/text/tokenizer/files/tokenizer_files.h"
#include "core/text/tokenizer/steps/character_map.h"
#include "core/text/tokenizer/steps/replace.h"

namespace pith::text {
namespace {

// These bound the time and memory that a character of text can cost. Published files have a few
// steps, which grow a text at most some hundred times.
constexpr int kMaxSteps = 64;
constexpr std::size_t kMaxGrowth = 1000;
constexpr std::size_t kMaxLiteralBytes = 256;

std::size_t LengthOf(std::string_view text) { return DecodeUtf8(text).size(); }

class StepReader {
 public:
  StepReader(std::filesystem::path path, PipelineSpec& spec)
      : path_(std::move(path)), spec_(spec) {}

  absl::Status Read(const Json& root) {
    if (const Json& step = Field(root, "normalizer"); !step.is_null()) {
      std::vector<Normalizer> steps;
      PITH_RETURN_IF_ERROR(Flatten(step, "normalizers", &StepReader::ReadNormalizer, steps));
      spec_.normalizer = NormalizerSequence(std::move(steps));
    }
    if (const Json& step = Field(root, "pre_tokenizer"); !step.is_null()) {
      std::vector<PreTokenizer> steps;
      PITH_RETURN_IF_ERROR(Flatten(step, "pretokenizers", &StepReader::ReadPreTokenizer, steps));
      spec_.pre_tokenizer = PreTokenizerSequence(std::move(steps));
    }
    return absl::OkStatus();
  }

 private:
  template <typename Step>
  using Result = absl::StatusOr<Bounded<Step>>;

  // Appends `step` to `steps`, or if it is a Sequence, the steps in its field `members`.
  template <typename Step>
  // NOLINTNEXTLINE(misc-no-recursion): the nesting of a JSON file is limited.
  absl::Status Flatten(const Json& step, const char* members,
                       Result<Step> (StepReader::*read)(const Json&), std::vector<Step>& steps) {
    if (TypeOf(step) == "Sequence") {
      for (const Json& member : step.at(members).get_ref<const Json::array_t&>()) {
        PITH_RETURN_IF_ERROR(Flatten(member, members, read, steps));
      }
      return CheckOptions(path_, step, "Sequence", {members});
    }
    if (std::ssize(steps) == kMaxSteps) {
      return Unsupported(path_, Cat("more than ", kMaxSteps, " ", members));
    }
    PITH_ASSIGN_OR_RETURN(Bounded<Step> next, (this->*read)(step));
    growth_ *= std::max<std::size_t>(next.growth, 1);
    if (growth_ > kMaxGrowth) {
      return Unsupported(path_, Cat("steps that can make a text more than ", kMaxGrowth,
                                    " times as long, up to the step ", Quote(TypeOf(step))));
    }
    steps.push_back(std::move(next.step));
    return absl::OkStatus();
  }

  // Returns `made`, or an error if `step` has an option that is not in `known`.
  template <typename Step>
  Result<Step> Checked(const Json& step, std::initializer_list<std::string_view> known,
                       Bounded<Step> made) const {
    PITH_RETURN_IF_ERROR(CheckOptions(path_, step, TypeOf(step), known));
    return made;
  }

  Result<Normalizer> ReadNormalizer(const Json& step) {
    const std::pair<std::string_view, Bounded<Normalizer>> without_options[] = {
        {"NFC", {ToNfc, 4}},
        {"NFD", {ToNfd, 4}},
        {"NFKC", {ToNfkc, 18}},
        {"NFKD", {ToNfkd, 18}},
        {"Lowercase", {ToLowerCase, 2}},
        {"StripAccents", {StripMarks}},
        {"Nmt", {CleanAsNmt}}};
    const std::string type = TypeOf(step);
    for (const auto& [name, made] : without_options) {
      if (name == type) return Checked(step, {}, made);
    }
    if (type == "BertNormalizer") {
      return Checked<Normalizer>(
          step, {"clean_text", "handle_chinese_chars", "strip_accents", "lowercase"},
          {BertNormalizer({.clean_text = step.at("clean_text").get<bool>(),
                           .split_ideographs = step.at("handle_chinese_chars").get<bool>(),
                           .strip_accents = OptionalField<bool>(step, "strip_accents"),
                           .lower_case = step.at("lowercase").get<bool>()}),
           4});
    }
    if (type == "Strip") {
      return Checked<Normalizer>(step, {"strip_left", "strip_right"},
                                 {StripNormalizer({.left = step.at("strip_left").get<bool>(),
                                                   .right = step.at("strip_right").get<bool>()})});
    }
    if (type == "Prepend") {
      const auto prefix = step.at("prepend").get<std::string>();
      return Checked<Normalizer>(step, {"prepend"},
                                 {PrependNormalizer(prefix), 1 + LengthOf(prefix)});
    }
    if (type == "Replace") return ReadReplace(step);
    if (type == "Precompiled") return ReadPrecompiled(step);
    return Unsupported(path_, Cat("the normalizer ", Quote(type)));
  }

  Result<Normalizer> ReadReplace(const Json& step) const {
    const Json& written = step.at("pattern");
    PITH_RETURN_IF_ERROR(CheckOptions(path_, written, "a pattern", {"String", "Regex"}));
    const bool is_literal = written.contains("String");
    const auto text = written.at(is_literal ? "String" : "Regex").get<std::string>();
    std::optional<Pattern> pattern;
    if (!is_literal) {
      pattern = KnownPattern(text);
    } else if (!text.empty() && text.size() <= kMaxLiteralBytes) {
      pattern = LiteralPattern(text);
    }
    if (!pattern) {
      return Unsupported(path_, Cat("the normalizer \"Replace\" with the pattern ", Quote(text)));
    }
    const auto content = step.at("content").get<std::string>();
    const std::size_t shortest_match = is_literal ? LengthOf(text) : 1;
    return Checked<Normalizer>(step, {"pattern", "content"},
                               {ReplaceNormalizer(*std::move(pattern), content),
                                (LengthOf(content) + shortest_match - 1) / shortest_match});
  }

  Result<Normalizer> ReadPrecompiled(const Json& step) {
    std::string bytes;
    if (!absl::Base64Unescape(step.at("precompiled_charsmap").get<std::string>(), &bytes)) {
      return MalformedFile(path_, "precompiled_charsmap is not Base64.");
    }
    const Result<Normalizer> map = CharacterMapNormalizer(bytes);
    if (!map.ok()) return MalformedFile(path_, Cat(map.status().message()));
    if (!spec_.character_map) spec_.character_map = map->step;
    return Checked(step, {"precompiled_charsmap"}, *map);
  }

  Result<PreTokenizer> ReadPreTokenizer(const Json& step) {
    const std::pair<std::string_view, PreTokenizer (*)()> without_options[] = {
        {"BertPreTokenizer", BertPreTokenizer},
        {"Whitespace", WordCharacterPreTokenizer},
        {"WhitespaceSplit", WhiteSpacePreTokenizer}};
    const std::string type = TypeOf(step);
    for (const auto& [name, make] : without_options) {
      if (name == type) return Checked<PreTokenizer>(step, {}, {make()});
    }
    if (type == "ByteLevel") {
      spec_.is_byte_level = true;
      // Only a post-processor acts on trim_offsets.
      return Checked<PreTokenizer>(
          step, {"add_prefix_space", "use_regex", "trim_offsets"},
          {ByteLevelPreTokenizer(
               {.add_prefix_space = step.at("add_prefix_space").get<bool>(),
                .use_regex = OptionalField<bool>(step, "use_regex").value_or(true)}),
           5});
    }
    if (type == "Punctuation") {
      const auto behavior = OptionalField<std::string>(step, "behavior").value_or("Isolated");
      if (behavior != "Isolated") {
        return Unsupported(path_, Cat("the behavior ", Quote(behavior), " of Punctuation"));
      }
      return Checked<PreTokenizer>(step, {"behavior"}, {PunctuationPreTokenizer()});
    }
    if (type == "Digits") {
      return Checked<PreTokenizer>(step, {"individual_digits"},
                                   {DigitsPreTokenizer(step.at("individual_digits").get<bool>())});
    }
    if (type == "Split") return ReadSplit(step);
    if (type == "Metaspace") return ReadMetaspace(step);
    return Unsupported(path_, Cat("the pre_tokenizer ", Quote(type)));
  }

  Result<PreTokenizer> ReadSplit(const Json& step) const {
    const Json& written = step.at("pattern");
    const WordPattern pattern =
        KnownWordPattern(OptionalField<std::string>(written, "Regex").value_or(""));
    if (pattern == nullptr) {
      return Unsupported(path_, Cat("the pre_tokenizer \"Split\" with the pattern ",
                                    Printable(written.dump(), 200)));
    }
    // The known patterns leave nothing between their matches, so these keep the same words.
    const auto behavior = step.at("behavior").get<std::string>();
    if (behavior != "Isolated" && (behavior != "Removed" || Field(step, "invert") != true)) {
      return Unsupported(path_, Cat("the behavior ", Quote(behavior), " of Split"));
    }
    return Checked<PreTokenizer>(step, {"pattern", "behavior", "invert"},
                                 {PatternPreTokenizer(pattern)});
  }

  Result<PreTokenizer> ReadMetaspace(const Json& step) const {
    using enum MetaspaceOptions::Prepend;
    const Chars marker = DecodeUtf8(step.at("replacement").get<std::string>());
    if (marker.size() != 1) {
      return MalformedFile(path_, "the replacement of Metaspace should be one character.");
    }
    // Older files have add_prefix_space, and repeat the replacement as str_rep.
    const bool prefix = OptionalField<bool>(step, "add_prefix_space").value_or(true);
    const auto scheme =
        OptionalField<std::string>(step, "prepend_scheme").value_or(prefix ? "always" : "never");
    if (scheme != "always" && scheme != "first" && scheme != "never") {
      return Unsupported(path_, Cat("the prepend_scheme ", Quote(scheme), " of Metaspace"));
    }
    if (!prefix && scheme != "never") {
      return MalformedFile(path_, "add_prefix_space and prepend_scheme of Metaspace disagree.");
    }
    MetaspaceOptions options = {.marker = marker[0].code,
                                .split = OptionalField<bool>(step, "split").value_or(true)};
    if (scheme != "always") options.prepend = scheme == "first" ? kFirst : kNever;
    return Checked<PreTokenizer>(
        step, {"replacement", "str_rep", "add_prefix_space", "prepend_scheme", "split"},
        {MetaspacePreTokenizer(options), 2});
  }

  std::filesystem::path path_;
  PipelineSpec& spec_;
  std::size_t growth_ = 1;  // Of all the steps so far.
};

}  // namespace

absl::Status ReadTextSteps(const std::filesystem::path& path, const nlohmann::json& root,
                           PipelineSpec& spec) {
  return StepReader(path, spec).Read(root);
}

}  // namespace pith::text

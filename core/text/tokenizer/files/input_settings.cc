#include "core/text/tokenizer/files/input_settings.h"

#include <algorithm>
#include <limits>

#include "core/text/tokenizer/files/tokenizer_classes.h"

namespace pith::text {
namespace {

bool MarksSegments(const PostProcessor& processor) {
  const auto is_marked = [](const Slot& slot) { return slot.type_id != 0; };
  return std::ranges::any_of(processor.single, is_marked) ||
         std::ranges::any_of(processor.pair, is_marked);
}

// Without a class or a setting to say, transformers 4 passes segment ids and 5 does not. A model
// was trained with the version that saved it.
bool AssumeVersion(const TokenizerConfig& config, std::vector<std::string>& notes) {
  notes.push_back(
      Cat("tokenizer_config.json has no model_input_names, so transformers 4 gives a pair segment "
          "ids and transformers 5 does not. Pith assumes transformers ",
          config.from_version_5 ? "5, which saved this model"
                                : "4, since nothing shows that 5 saved this model",
          ". To choose, set model_input_names, with or without token_type_ids."));
  return !config.from_version_5;
}

bool ReadsSegments(const TokenizerConfig& config, int segment_types,
                   std::vector<std::string>& notes) {
  const std::optional<bool> sent =
      config.sends_segments ? config.sends_segments : ClassSendsSegments(config);
  if (segment_types > 1 && config.trained_with_segments) {
    if (sent != true) {
      notes.emplace_back(
          "Pith trained this model with segment ids and passes them, but transformers may not. For "
          "the same answers there, add token_type_ids to model_input_names.");
    }
    return true;
  }
  if (segment_types > 1) return sent ? *sent : AssumeVersion(config, notes);
  if (sent == true) {
    notes.emplace_back(
        "The tokenizer gives a pair two segment ids, but the model has an embedding for one "
        "(type_vocab_size). Pith uses segment 0 throughout.");
  }
  return false;
}

}  // namespace

void SettleSegments(const TokenizerConfig& config, int segment_types, PipelineSpec& spec) {
  PostProcessor& processor = spec.post_processor;
  if (segment_types > 0 && MarksSegments(processor) &&
      !ReadsSegments(config, segment_types, spec.traits.notes)) {
    for (Slot& slot : processor.single) slot.type_id = 0;
    for (Slot& slot : processor.pair) slot.type_id = 0;
  }
  spec.traits.marks_segments = MarksSegments(processor);
}

void SettleMaxTokens(const TokenizerConfig& config, PipelineSpec& spec) {
  constexpr int kShortestPair = 6;
  // transformers writes 1e30 for no limit.
  if (!config.max_length || *config.max_length > std::numeric_limits<int>::max()) return;
  if (*config.max_length >= kShortestPair) {
    spec.traits.max_tokens = static_cast<int>(*config.max_length);
    return;
  }
  spec.traits.notes.push_back(Cat("model_max_length in tokenizer_config.json is not a number from ",
                                  kShortestPair,
                                  " up, so Pith truncates to the model's positions instead."));
}

}  // namespace pith::text

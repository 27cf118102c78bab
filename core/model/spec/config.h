#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/spec/family.h"

namespace pith::model {

// Relative-position terms in attention's scores: DeBERTa's disentangled attention.
struct Distances {
  // The table has a vector for each bucket from -span to span - 1. 0 if there is no table.
  int span = 0;
  // If not 0, buckets beyond span / 2 widen logarithmically, to end at about this distance.
  int logarithmic_reach = 0;
  bool normalized = false;       // The table passes through a LayerNorm.
  bool as_keys = false;          // A term for each query times its distances' keys.
  bool as_queries = false;       // A term for each key times its distances' queries.
  bool own_projections = false;  // Or else those of the tokens.
};

// Rotary position embeddings, as in ModernBERT and the decoders.
struct Rotary {
  double global_base = 0;  // 0 if they do not.
  double local_base = 0;
  std::vector<bool> local_layers;
  int window = 0;  // In a local layer, the farthest that a token sees to either side.
  // Rotary scaling: what each frequency is divided by, if any is, and a factor on the scores.
  std::vector<float> divisors;
  double score_gain = 1;
};

// A convolution over the embeddings, added to the first layer's output.
struct Convolution {
  int width = 0;  // Odd, or 0 if there is none.
  Activation activation = Activation::kTanh;
};

// Which modules have a bias.
struct Biases {
  bool attention = true;  // The queries, keys and values.
  bool attention_out = true;
  bool feed_forward = true;
  bool norm = true;
  bool pooler = true;
  bool decoder = true;
};

// What a model's layers may do beyond BERT's.
enum class Step {
  kPreNorm,
  kGate,
  kRotary,
  kDistances,
  kScoreScale,
  kConvolution,
  kCausal,       // With branches and prefixes, as schedule::Batch describes them.
  kGroupedKeys,  // Or heads of any width.
  kRmsNorm,
  kHeadNorms
};

// A set of steps. A backend lists those that it has, so a new step is kept from every backend that
// has not been given it.
class Steps {
 public:
  constexpr Steps(std::initializer_list<Step> steps = {}) {
    for (const Step step : steps) Add(step);
  }

  constexpr void Add(Step step) { bits_ |= 1U << static_cast<int>(step); }
  constexpr bool Includes(const Steps& other) const { return (other.bits_ & ~bits_) == 0; }

 private:
  unsigned bits_ = 0;
};

// A checkpoint's config.json, checked, in terms that all families share. The passes choose their
// steps by these settings, never by the family. The defaults are BERT's.
struct Config {
  const Family* family = nullptr;
  int vocabulary = 0;
  int type_vocabulary = 0;  // 0 if the model has no segment embeddings.
  int positions = 0;
  int first_position = 0;
  int embedding = 0;  // The embeddings' width. They are projected if it is not `hidden`.
  int hidden = 0;
  int layers = 0;
  int heads = 0;
  int key_group = 1;  // The heads that share one head's keys and values.
  int head_size = 0;  // If not 0, a head's width in place of its share of `hidden`.
  int intermediate = 0;
  Activation activation = Activation::kGelu;
  double norm_epsilon = 0;

  bool causal = false;  // A decoder: no token attends to a later one, and the head reads the last.
  bool rms_norm = false;    // Its norms do not subtract the mean.
  bool head_norms = false;  // Each head's queries and keys are normalised before they rotate.
  bool embedding_norm = true;
  bool position_embeddings = true;
  Distances distances;
  Rotary rotary;
  int score_terms = 1;  // Scores are divided by the root of this times a head's width.
  Convolution convolution;
  // Each half of a layer normalises its input instead of its output, unless that is the
  // embeddings' norm's. One more norm follows the last layer.
  bool pre_norm = false;
  bool gated = false;  // `up` is twice as wide, and its second half multiplies the activated first.
  Biases biases;

  bool mean_pooling = false;  // A classifier reads the mean of the kept tokens, not the first one.
  Activation pooler_activation = Activation::kTanh;
  TokenHead token_head;
  bool tied_words = true;  // That head's decoder is the word embeddings, unless it is stored.
  // Set by whoever loads it: use the checkpoint's masked-language-model head, whose labels are the
  // vocabulary, instead of a classifier's.
  bool predicts_tokens = false;
  // The same for a decoder's language-model head, which scores schedule::Batch::targets.
  bool predicts_next = false;
  // A decoder's classifier reads the last token that is not this one.
  std::optional<int> padding_id;

  // These three may be empty.
  std::string architecture;  // Such as "BertForSequenceClassification".
  std::string problem_type;
  std::vector<std::string> labels;

  int max_tokens() const { return positions - first_position; }
  int head_width() const { return head_size > 0 ? head_size : hidden / heads; }
  int key_heads() const { return heads / key_group; }
  // Of all heads together. The values' is the keys'.
  int query_width() const { return heads * head_width(); }
  int key_width() const { return key_heads() * head_width(); }
  bool normalizes_attention_input(int layer) const {
    return pre_norm && (layer > 0 || !embedding_norm);
  }
  bool rotates() const { return rotary.global_base > 0; }
  bool is_local(int layer) const { return rotates() && rotary.local_layers[layer]; }
  // Whether that layer's window, or any layer's, is narrower than positions 0 to `farthest`.
  bool hides_keys(int layer, int farthest) const {
    return is_local(layer) && farthest > rotary.window;
  }
  bool hides_keys(int farthest) const {
    return farthest > rotary.window && std::ranges::count(rotary.local_layers, true) > 0;
  }
  double score_scale() const { return rotary.score_gain / std::sqrt(head_width() * score_terms); }
  bool scores_distances() const { return distances.as_keys || distances.as_queries; }
  // Whether a tensor that is named like a classifier's means something else.
  bool is_for_other_task() const {
    return architecture.ends_with("ForTokenClassification") ||
           architecture.ends_with("ForMultipleChoice");
  }
  bool reads_mean() const { return mean_pooling && !predicts_tokens; }
  // Whether that layer's output is needed only for the token of each row that the head reads.
  bool needs_head_tokens_only(int layer) const {
    return layer == layers - 1 && !reads_mean() && !predicts_next &&
           (layer > 0 || convolution.width == 0);
  }
  bool outputs_every_token() const { return !needs_head_tokens_only(layers - 1); }
  // Whether the head's outputs are the vocabulary.
  bool is_language_model() const { return predicts_tokens || predicts_next; }

  Steps steps() const;

  // `labels`, or for a config without any, the names that transformers gives `count` of them. A
  // name that repeats gets its index appended, so that every label can be asked for.
  std::vector<std::string> LabelNames(int count) const;
};

// Refuses a family or a setting that Pith would not compute as transformers does.
absl::StatusOr<Config> ReadConfig(const std::filesystem::path& folder);

// The error for a checkpoint that is no sequence classifier.
absl::Status NoClassifierHead(const Config& config);

}  // namespace pith::model

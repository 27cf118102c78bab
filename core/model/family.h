// What differs between the encoder families. One encoder runs them all.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/model/activation.h"
#include "core/text/tokenizer.h"

namespace pith::model {

// What config.json calls each setting. An empty key means that the family has no such setting.
struct ConfigKeys {
  std::string_view hidden, layers, heads, intermediate, activation, type_vocabulary, norm_epsilon;
};

// What the checkpoint calls each module of a layer, after "`scope`N.".
struct LayerNames {
  std::string_view scope, query, key, value, attention_out, attention_norm, up, down, output_norm;
};

// A masked language model's head: `transform`, an activation, `norm`, then `decoder`. Where that
// is tied to the word embeddings, a checkpoint may hold only its bias, named `tied_bias`.
struct TokenHead {
  std::string_view transform, norm, decoder, tied_bias;
  std::optional<Activation> activation;  // The layers' own if unset.
};

struct Family {
  std::string_view model_type;    // Also the prefix of the encoder's tensors.
  std::string_view architecture;  // The transformers class of its classifier.
  text::Family tokenizer;
  ConfigKeys keys;
  LayerNames layer;
  // The head reads the first token: `pooler`, its activation, then `classifier`. Full names.
  std::string_view pooler;
  Activation pooler_activation;
  std::string_view classifier;
  TokenHead token_head;
  // Positions are counted from pad_token_id + 1 instead of 0.
  bool positions_follow_padding = false;
};

std::span<const Family> Families();

}  // namespace pith::model

// What differs between the encoder families. One encoder runs them all.
#pragma once

#include <span>
#include <string_view>

#include "core/text/tokenizer.h"

namespace pith::model {

enum class Activation { kGelu, kGeluTanh, kRelu, kSilu, kTanh };

// What config.json calls each setting. An empty key means that the family has no such setting.
struct ConfigKeys {
  std::string_view hidden, layers, heads, intermediate, activation, type_vocabulary, norm_epsilon;
};

// What the checkpoint calls each module of a layer, after "`scope`N.".
struct LayerNames {
  std::string_view scope, query, key, value, attention_out, attention_norm, up, down, output_norm;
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
  // Positions are counted from pad_token_id + 1 instead of 0.
  bool positions_follow_padding = false;
};

std::span<const Family> Families();

}  // namespace pith::model

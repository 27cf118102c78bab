// What differs between the families. One layer runs them all.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/model/spec/activation.h"
#include "core/text/tokenizer/tokenizer.h"

namespace pith::model {

struct Config;
class ConfigFile;

// What config.json calls each setting. An empty key is not read.
struct ConfigKeys {
  std::string_view hidden, layers, heads, intermediate, activation, type_vocabulary, norm_epsilon;
};

// What the checkpoint calls the modules around the layers, after the family's prefix. Config says
// which of them a model has.
struct EncoderNames {
  std::string_view words = "embeddings.word_embeddings";
  std::string_view positions = "embeddings.position_embeddings";
  std::string_view types = "embeddings.token_type_embeddings";
  std::string_view embedding_norm = "embeddings.LayerNorm";
  std::string_view projection, distances, distance_norm, convolution, convolution_norm, final_norm;
};

// What it calls each module of a layer, after "`scope`N.". Without `key` and `value`, `query` holds
// all three. Without `gate`, a gated model's `up` holds both.
struct LayerNames {
  std::string_view scope, query, key, value, attention_out, attention_norm, up, down, output_norm;
  std::string_view distance_query, distance_key, gate, query_norm, key_norm;
};

// A masked language model's head: `transform`, an activation, `norm`, then `decoder`. Where that
// is tied to the word embeddings, a checkpoint may hold only its bias, named `tied_bias`. A
// decoder's language-model head is `decoder` alone.
struct TokenHead {
  std::string_view transform, norm, decoder, tied_bias;
  std::optional<Activation> activation;  // The layers' own if unset.
};

struct Family {
  std::string_view model_type;
  std::string_view prefix;        // Of the encoder's tensors, in a checkpoint that has a head.
  std::string_view architecture;  // The transformers class of its classifier.
  text::Family tokenizer;
  ConfigKeys keys;
  EncoderNames encoder;
  LayerNames layer;
  // The head is any `pooler` with its activation, any `pooler_norm`, then `classifier`. Full names.
  std::string_view pooler;
  Activation pooler_activation = Activation::kTanh;
  std::string_view pooler_norm;
  std::string_view classifier;
  TokenHead token_head;
  // Reads the family's own settings into a Config that holds the shared ones. Null for plain BERT.
  void (*read_variant)(ConfigFile& file, Config& config) = nullptr;
  bool is_decoder = false;
};

std::span<const Family> Families();

// Null if there is none.
const Family* FindFamily(std::string_view model_type);

}  // namespace pith::model

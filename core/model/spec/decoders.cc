#include "core/model/spec/decoders.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/strings.h"
#include "core/model/spec/config.h"
#include "core/model/spec/config_file.h"
#include "core/model/spec/rotary_scaling.h"

namespace pith::model {
namespace {

// transformers' values for settings that a file leaves out. 0 is derived from the other sizes.
struct DecoderDefaults {
  int positions = 0;
  int key_heads = 0;
  int head_width = 0;
};

void ReadHeads(ConfigFile& file, const DecoderDefaults& defaults, Config& config) {
  constexpr int kWidestHead = 1024;
  const bool as_queries = defaults.key_heads == 0 || file.IsExplicitNull("num_key_value_heads");
  const int key_heads = file.Integer("num_key_value_heads", 1, config.heads,
                                     as_queries ? config.heads : defaults.key_heads);
  if (config.heads % key_heads != 0) {
    file.Malformed("num_attention_heads", "is not a multiple of num_key_value_heads.");
  }
  config.key_group = config.heads / key_heads;
  config.head_size =
      file.Integer("head_dim", 2, std::min(kWidestHead, ConfigFile::kMaxSize / config.heads),
                   defaults.head_width > 0 ? defaults.head_width : config.head_width());
  if (config.head_size % 2 != 0) file.Malformed("head_dim", "is odd, so a head cannot rotate.");
}

void ReadDecoder(ConfigFile& file, const DecoderDefaults& defaults, Config& config) {
  file.Require("is_causal", true);
  config.positions =
      file.Integer("max_position_embeddings", 1, ConfigFile::kMaxSize, defaults.positions);
  config.position_embeddings = false;
  config.embedding_norm = false;
  config.rms_norm = true;
  config.pre_norm = true;
  config.gated = true;
  config.norm_epsilon = file.Positive("rms_norm_eps", 1e-6);
  config.biases = {.attention = false,
                   .attention_out = false,
                   .feed_forward = false,
                   .norm = false,
                   .pooler = false,
                   .decoder = false};
  if (!file.Find("pad_token_id").is_null()) {
    config.padding_id = file.Integer("pad_token_id", -config.vocabulary, 1 << 24, 0);
  }
  ReadHeads(file, defaults, config);
  config.rotary.local_layers.assign(config.layers, false);
  ReadDecoderRotary(file, config);
}

void ReadQwen(ConfigFile& file, int head_width, Config& config) {
  ReadDecoder(file, {.positions = 32768, .key_heads = 32, .head_width = head_width}, config);
  const auto types = file.Get<std::vector<std::string>>("layer_types", {});
  if (std::ranges::count(types, "full_attention") < std::ssize(types)) file.Refuse("layer_types");
  if (types.empty() && file.Get("use_sliding_window", false) &&
      !file.IsExplicitNull("sliding_window") && file.Get("max_window_layers", 28) < config.layers) {
    file.Refuse("use_sliding_window");
  }
}

}  // namespace

void ReadLlamaVariant(ConfigFile& file, Config& config) {
  ReadDecoder(file, {.positions = 2048}, config);
  config.biases.attention = config.biases.attention_out = file.Get("attention_bias", false);
  config.biases.feed_forward = file.Get("mlp_bias", false);
}

void ReadQwen2Variant(ConfigFile& file, Config& config) {
  ReadQwen(file, /*head_width=*/0, config);
  config.biases.attention = true;
}

void ReadQwen3Variant(ConfigFile& file, Config& config) {
  ReadQwen(file, /*head_width=*/128, config);
  config.biases.attention = config.biases.attention_out = file.Get("attention_bias", false);
  config.head_norms = true;
}

}  // namespace pith::model

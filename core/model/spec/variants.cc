#include "core/model/spec/variants.h"

#include <set>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "core/base/strings.h"
#include "core/model/spec/config.h"
#include "core/model/spec/config_file.h"

namespace pith::model {
namespace {

constexpr int kMaxSetting = ConfigFile::kMaxSize;

// The words of a setting that is a list, or one string with bars between them.
std::set<std::string> ReadChoices(ConfigFile& file, std::string_view key,
                                  const std::set<std::string>& known) {
  std::set<std::string> words;
  if (file.Find(key).is_string()) {
    const std::string joined = absl::AsciiStrToLower(file.Get<std::string>(key, ""));
    for (const absl::string_view word : absl::StrSplit(joined, '|', absl::SkipWhitespace())) {
      words.emplace(absl::StripAsciiWhitespace(word));
    }
  } else {
    words = file.Get(key, words);
  }
  words.erase("none");
  for (const std::string& word : words) {
    if (!known.contains(word)) file.Refuse(key);
  }
  return words;
}

void ReadDistances(ConfigFile& file, Config& config) {
  Distances& distances = config.distances;
  const std::set<std::string> terms = ReadChoices(file, "pos_att_type", {"c2p", "p2c"});
  // Neither of these two depends on relative_attention in transformers.
  config.score_terms += static_cast<int>(terms.size());
  distances.normalized = !ReadChoices(file, "norm_rel_ebd", {"layer_norm"}).empty();
  if (!file.Get("relative_attention", false)) return;

  distances.as_keys = terms.contains("c2p");
  distances.as_queries = terms.contains("p2c");
  distances.own_projections = !file.Get("share_att_key", false);
  int reach = file.Integer("max_relative_positions", -1, kMaxSetting);
  if (reach < 1) reach = file.Integer("max_position_embeddings", 1, kMaxSetting, config.positions);
  const int buckets = file.Integer("position_buckets", -1, kMaxSetting);
  distances.span = buckets > 0 ? buckets : reach;
  if (buckets > 0) {
    distances.logarithmic_reach = reach;
    // The buckets' formula would divide by zero, or run backwards.
    if (buckets < 2 || buckets / 2 >= reach - 1) file.Refuse("position_buckets");
  }
}

// transformers 5 writes rope_parameters, where version 4 wrote `older_key`.
double ReadRotaryBase(ConfigFile& file, std::string_view layer_type, std::string_view older_key,
                      double fallback) {
  const std::string group = Cat("rope_parameters.", layer_type);
  for (const auto& [name, value] : file.Find(group).items()) {
    const bool ordinary = (name == "rope_type" || name == "type") && value == "default";
    if (name != "rope_theta" && !ordinary) file.Refuse(group);
  }
  return file.Positive(Cat(group, ".rope_theta"), file.Positive(older_key, fallback));
}

void ReadRotary(ConfigFile& file, Config& config) {
  const std::string global = "full_attention";
  const std::string local = "sliding_attention";
  Rotary& rotary = config.rotary;
  file.Require("head_dim", config.head_width());
  file.Require("rope_scaling", nullptr);
  file.Require("partial_rotary_factor", 1);
  if (config.head_width() % 2 != 0) {
    file.Malformed("num_attention_heads", "leaves each head an odd width, which cannot rotate.");
  }
  for (const auto& entry : file.Find("rope_parameters").items()) {
    if (entry.key() != global && entry.key() != local) file.Refuse("rope_parameters");
  }
  rotary.global_base = ReadRotaryBase(file, global, "global_rope_theta", 160000);
  rotary.local_base =
      ReadRotaryBase(file, local, "local_rope_theta",
                     file.IsExplicitNull("local_rope_theta") ? rotary.global_base : 10000);
  rotary.window = file.Integer("sliding_window", 1, kMaxSetting,
                               file.Integer("local_attention", 2, kMaxSetting, 128) / 2);

  if (file.Find("layer_types").is_null()) {
    const int period = file.Integer("global_attn_every_n_layers", 1, kMaxSetting, 3);
    for (int layer = 0; layer < config.layers; ++layer) {
      rotary.local_layers.push_back(layer % period != 0);
    }
  }
  for (const std::string& type : file.Get<std::vector<std::string>>("layer_types", {})) {
    if (type != global && type != local) file.Refuse("layer_types");
    rotary.local_layers.push_back(type == local);
  }
  if (std::ssize(rotary.local_layers) != config.layers) {
    file.Malformed("layer_types", Cat("must name each of the ", config.layers, " layers."));
  }
}

}  // namespace

void ReadRobertaVariant(ConfigFile& file, Config& config) {
  config.first_position = file.Integer("pad_token_id", 0, kMaxSetting, 1) + 1;
}

void ReadElectraVariant(ConfigFile& file, Config& config) {
  config.embedding = file.Integer("embedding_size", 1, kMaxSetting, 128);
}

void ReadDebertaVariant(ConfigFile& file, Config& config) {
  file.Require("embedding_size", config.hidden);
  file.Require("pooler_hidden_size", config.hidden);
  file.Require("attention_head_size", config.head_width());
  config.type_vocabulary = file.Integer("type_vocab_size", 0, 1000, 0);
  config.norm_epsilon = file.Positive("layer_norm_eps", 1e-7);
  config.position_embeddings = file.Get("position_biased_input", true);
  config.pooler_activation = file.ActivationOf("pooler_hidden_act");
  ReadDistances(file, config);

  config.convolution.width = file.Integer("conv_kernel_size", 0, 63, 0);
  if (config.convolution.width > 0) {
    if (config.convolution.width % 2 == 0) file.Refuse("conv_kernel_size");
    file.Require("conv_groups", 1);
    config.convolution.activation = file.ActivationOf("conv_act", "tanh");
  }
  // Microsoft's checkpoints hold tensors of these names too, but without this setting. Those were
  // trained behind a decoder that transformers lacks, and it leaves them unread as well.
  if (!file.Get("legacy", true)) {
    config.token_head = {.transform = "lm_predictions.lm_head.dense",
                         .norm = "lm_predictions.lm_head.LayerNorm",
                         .decoder = "lm_predictions.lm_head.decoder",
                         .tied_bias = "lm_predictions.lm_head.bias"};
  }
}

void ReadModernBertVariant(ConfigFile& file, Config& config) {
  file.Require("is_causal", false);
  config.positions = 8192;
  config.position_embeddings = false;
  config.pre_norm = true;
  config.gated = true;
  config.norm_epsilon = file.Positive("norm_eps", 1e-5);
  config.biases = {.attention = file.Get("attention_bias", false),
                   .attention_out = file.Get("attention_bias", false),
                   .feed_forward = file.Get("mlp_bias", false),
                   .norm = file.Get("norm_bias", false),
                   .pooler = file.Get("classifier_bias", false),
                   .decoder = file.Get("decoder_bias", true)};
  ReadRotary(file, config);

  config.mean_pooling = file.Find("classifier_pooling") == "mean";
  if (!config.mean_pooling) file.Require("classifier_pooling", "cls");
  config.pooler_activation = file.ActivationOf("classifier_activation");
  config.token_head.activation = config.pooler_activation;
}

}  // namespace pith::model

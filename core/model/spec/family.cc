#include "core/model/spec/family.h"

#include <algorithm>
#include <array>

#include "core/model/spec/decoders.h"
#include "core/model/spec/variants.h"

namespace pith::model {
namespace {

constexpr ConfigKeys kBertKeys = {.hidden = "hidden_size",
                                  .layers = "num_hidden_layers",
                                  .heads = "num_attention_heads",
                                  .intermediate = "intermediate_size",
                                  .activation = "hidden_act",
                                  .type_vocabulary = "type_vocab_size",
                                  .norm_epsilon = "layer_norm_eps"};

constexpr LayerNames kBertLayer = {.scope = "encoder.layer.",
                                   .query = "attention.self.query",
                                   .key = "attention.self.key",
                                   .value = "attention.self.value",
                                   .attention_out = "attention.output.dense",
                                   .attention_norm = "attention.output.LayerNorm",
                                   .up = "intermediate.dense",
                                   .down = "output.dense",
                                   .output_norm = "output.LayerNorm"};

constexpr TokenHead kBertTokenHead = {.transform = "cls.predictions.transform.dense",
                                      .norm = "cls.predictions.transform.LayerNorm",
                                      .decoder = "cls.predictions.decoder",
                                      .tied_bias = "cls.predictions.bias"};

constexpr Family kBert = {.model_type = "bert",
                          .prefix = "bert.",
                          .architecture = "BertForSequenceClassification",
                          .tokenizer = text::Family::kWordPiece,
                          .keys = kBertKeys,
                          .layer = kBertLayer,
                          .pooler = "bert.pooler.dense",
                          .pooler_activation = Activation::kTanh,
                          .classifier = "classifier",
                          .token_head = kBertTokenHead};

constexpr Family kDistilBert = {.model_type = "distilbert",
                                .prefix = "distilbert.",
                                .architecture = "DistilBertForSequenceClassification",
                                .tokenizer = text::Family::kWordPiece,
                                .keys = {.hidden = "dim",
                                         .layers = "n_layers",
                                         .heads = "n_heads",
                                         .intermediate = "hidden_dim",
                                         .activation = "activation"},
                                .layer = {.scope = "transformer.layer.",
                                          .query = "attention.q_lin",
                                          .key = "attention.k_lin",
                                          .value = "attention.v_lin",
                                          .attention_out = "attention.out_lin",
                                          .attention_norm = "sa_layer_norm",
                                          .up = "ffn.lin1",
                                          .down = "ffn.lin2",
                                          .output_norm = "output_layer_norm"},
                                .pooler = "pre_classifier",
                                .pooler_activation = Activation::kRelu,
                                .classifier = "classifier",
                                .token_head = {.transform = "vocab_transform",
                                               .norm = "vocab_layer_norm",
                                               .decoder = "vocab_projector",
                                               .tied_bias = "vocab_projector.bias"}};

constexpr Family LikeRoberta(std::string_view model_type, std::string_view architecture,
                             text::Family tokenizer) {
  return {.model_type = model_type,
          .prefix = "roberta.",
          .architecture = architecture,
          .tokenizer = tokenizer,
          .keys = kBertKeys,
          .layer = kBertLayer,
          .pooler = "classifier.dense",
          .pooler_activation = Activation::kTanh,
          .classifier = "classifier.out_proj",
          .token_head = {.transform = "lm_head.dense",
                         .norm = "lm_head.layer_norm",
                         .decoder = "lm_head.decoder",
                         .tied_bias = "lm_head.bias",
                         .activation = Activation::kGelu},
          .read_variant = ReadRobertaVariant};
}

constexpr Family kElectra = {.model_type = "electra",
                             .prefix = "electra.",
                             .architecture = "ElectraForSequenceClassification",
                             .tokenizer = text::Family::kWordPiece,
                             .keys = kBertKeys,
                             .encoder = {.projection = "embeddings_project"},
                             .layer = kBertLayer,
                             .pooler = "classifier.dense",
                             .pooler_activation = Activation::kGelu,
                             .classifier = "classifier.out_proj",
                             .token_head = {.transform = "generator_predictions.dense",
                                            .norm = "generator_predictions.LayerNorm",
                                            .decoder = "generator_lm_head",
                                            .tied_bias = "generator_lm_head.bias",
                                            .activation = Activation::kGelu},
                             .read_variant = ReadElectraVariant};

// DeBERTa-v3 has this model_type too.
constexpr Family kDeberta = {.model_type = "deberta-v2",
                             .prefix = "deberta.",
                             .architecture = "DebertaV2ForSequenceClassification",
                             .tokenizer = text::Family::kUnigram,
                             .keys = {.hidden = "hidden_size",
                                      .layers = "num_hidden_layers",
                                      .heads = "num_attention_heads",
                                      .intermediate = "intermediate_size",
                                      .activation = "hidden_act"},
                             .encoder = {.distances = "encoder.rel_embeddings",
                                         .distance_norm = "encoder.LayerNorm",
                                         .convolution = "encoder.conv.conv",
                                         .convolution_norm = "encoder.conv.LayerNorm"},
                             .layer = {.scope = "encoder.layer.",
                                       .query = "attention.self.query_proj",
                                       .key = "attention.self.key_proj",
                                       .value = "attention.self.value_proj",
                                       .attention_out = "attention.output.dense",
                                       .attention_norm = "attention.output.LayerNorm",
                                       .up = "intermediate.dense",
                                       .down = "output.dense",
                                       .output_norm = "output.LayerNorm",
                                       .distance_query = "attention.self.pos_query_proj",
                                       .distance_key = "attention.self.pos_key_proj"},
                             .pooler = "pooler.dense",
                             .pooler_activation = Activation::kGelu,
                             .classifier = "classifier",
                             .token_head = kBertTokenHead,
                             .read_variant = ReadDebertaVariant};

constexpr Family kModernBert = {.model_type = "modernbert",
                                .prefix = "model.",
                                .architecture = "ModernBertForSequenceClassification",
                                .tokenizer = text::Family::kByteLevelBpe,
                                .keys = {.hidden = "hidden_size",
                                         .layers = "num_hidden_layers",
                                         .heads = "num_attention_heads",
                                         .intermediate = "intermediate_size",
                                         .activation = "hidden_activation"},
                                .encoder = {.words = "embeddings.tok_embeddings",
                                            .embedding_norm = "embeddings.norm",
                                            .final_norm = "final_norm"},
                                .layer = {.scope = "layers.",
                                          .query = "attn.Wqkv",
                                          .attention_out = "attn.Wo",
                                          .attention_norm = "attn_norm",
                                          .up = "mlp.Wi",
                                          .down = "mlp.Wo",
                                          .output_norm = "mlp_norm"},
                                .pooler = "head.dense",
                                .pooler_activation = Activation::kGelu,
                                .pooler_norm = "head.norm",
                                .classifier = "classifier",
                                .token_head = {.transform = "head.dense",
                                               .norm = "head.norm",
                                               .decoder = "decoder",
                                               .tied_bias = "decoder.bias"},
                                .read_variant = ReadModernBertVariant};

constexpr Family LikeLlama(std::string_view model_type, std::string_view architecture,
                           void (*read_variant)(ConfigFile&, Config&)) {
  return {.model_type = model_type,
          .prefix = "model.",
          .architecture = architecture,
          .tokenizer = text::Family::kByteLevelBpe,
          .keys = {.hidden = "hidden_size",
                   .layers = "num_hidden_layers",
                   .heads = "num_attention_heads",
                   .intermediate = "intermediate_size",
                   .activation = "hidden_act"},
          .encoder = {.words = "embed_tokens", .final_norm = "norm"},
          .layer = {.scope = "layers.",
                    .query = "self_attn.q_proj",
                    .key = "self_attn.k_proj",
                    .value = "self_attn.v_proj",
                    .attention_out = "self_attn.o_proj",
                    .attention_norm = "input_layernorm",
                    .up = "mlp.up_proj",
                    .down = "mlp.down_proj",
                    .output_norm = "post_attention_layernorm",
                    .gate = "mlp.gate_proj",
                    .query_norm = "self_attn.q_norm",
                    .key_norm = "self_attn.k_norm"},
          .classifier = "score",
          .token_head = {.decoder = "lm_head"},
          .read_variant = read_variant,
          .is_decoder = true};
}

constexpr std::array kFamilies = {
    kBert,
    kDistilBert,
    LikeRoberta("roberta", "RobertaForSequenceClassification", text::Family::kByteLevelBpe),
    LikeRoberta("xlm-roberta", "XLMRobertaForSequenceClassification", text::Family::kUnigram),
    LikeRoberta("camembert", "CamembertForSequenceClassification", text::Family::kUnigram),
    kElectra,
    kDeberta,
    kModernBert,
    LikeLlama("llama", "LlamaForSequenceClassification", ReadLlamaVariant),
    LikeLlama("qwen2", "Qwen2ForSequenceClassification", ReadQwen2Variant),
    LikeLlama("qwen3", "Qwen3ForSequenceClassification", ReadQwen3Variant)};

}  // namespace

std::span<const Family> Families() { return kFamilies; }

const Family* FindFamily(std::string_view model_type) {
  const auto* found = std::ranges::find(kFamilies, model_type, &Family::model_type);
  return found == kFamilies.end() ? nullptr : found;
}

}  // namespace pith::model

#include "core/model/family.h"

#include <array>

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

constexpr Family kBert = {.model_type = "bert",
                          .architecture = "BertForSequenceClassification",
                          .tokenizer = text::Family::kWordPiece,
                          .keys = kBertKeys,
                          .layer = kBertLayer,
                          .pooler = "bert.pooler.dense",
                          .pooler_activation = Activation::kTanh,
                          .classifier = "classifier",
                          .token_head = {.transform = "cls.predictions.transform.dense",
                                         .norm = "cls.predictions.transform.LayerNorm",
                                         .decoder = "cls.predictions.decoder",
                                         .tied_bias = "cls.predictions.bias"}};

constexpr Family kDistilBert = {.model_type = "distilbert",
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

constexpr Family kRoberta = {.model_type = "roberta",
                             .architecture = "RobertaForSequenceClassification",
                             .tokenizer = text::Family::kByteLevelBpe,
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
                             .positions_follow_padding = true};

constexpr std::array kFamilies = {kBert, kDistilBert, kRoberta};

}  // namespace

std::span<const Family> Families() { return kFamilies; }

}  // namespace pith::model

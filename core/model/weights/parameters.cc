// Which tensors a model has, and their names and shapes in a checkpoint.
#include <span>
#include <utility>

#include "core/base/strings.h"
#include "core/model/weights/weights.h"

namespace pith::model {
namespace {

// Training's stored checkpoints depend on the order and the first names of a model's parameters.
class ParameterList {
 public:
  explicit ParameterList(const Config& config) : config_(config), hidden_(config.hidden) {}

  void AddEmbeddings(Weights& weights) {
    const EncoderNames& names = config_.family->encoder;
    const std::int64_t width = config_.embedding;
    scope_ = config_.family->prefix;
    Add(weights.words, {names.words}, ".weight", {config_.vocabulary, width});
    if (config_.position_embeddings) {
      Add(weights.positions, {names.positions}, ".weight", {config_.positions, width});
    }
    if (config_.type_vocabulary > 0) {
      Add(weights.types, {names.types}, ".weight", {config_.type_vocabulary, width});
    }
    if (config_.embedding_norm) AddNorm(weights.embedding_norm, names.embedding_norm, width);
    if (width != hidden_) AddAffine(weights.projection, {names.projection}, {hidden_, width});
  }

  void AddLayer(int index, LayerWeights& layer) {
    const LayerNames& names = config_.family->layer;
    const Biases& biases = config_.biases;
    const std::int64_t wide = config_.intermediate;
    const std::int64_t queries = config_.query_width();
    scope_ = Cat(config_.family->prefix, names.scope, index, ".");
    if (names.key.empty()) {
      AddAffine(layer.qkv, {names.query}, {3 * hidden_, hidden_}, biases.attention);
    } else {
      AddAffine(layer.qkv, {names.query, names.key, names.value}, {queries, hidden_},
                biases.attention, config_.key_width());
    }
    AddAffine(layer.attention_out, {names.attention_out}, {hidden_, queries}, biases.attention_out);
    if (!config_.pre_norm || config_.normalizes_attention_input(index)) {
      AddSumNorm(layer.attention_norm, names.attention_norm);
    }
    if (names.gate.empty()) {
      AddAffine(layer.up, {names.up}, {config_.gated ? 2 * wide : wide, hidden_},
                biases.feed_forward);
    } else {
      AddAffine(layer.up, {names.gate, names.up}, {wide, hidden_}, biases.feed_forward);
    }
    AddAffine(layer.down, {names.down}, {hidden_, wide}, biases.feed_forward);
    AddSumNorm(layer.output_norm, names.output_norm);

    const Distances& distances = config_.distances;
    if (distances.own_projections && distances.as_queries) {
      AddAffine(layer.distance_query, {names.distance_query}, {hidden_, hidden_});
    }
    if (distances.own_projections && distances.as_keys) {
      AddAffine(layer.distance_key, {names.distance_key}, {hidden_, hidden_});
    }
    if (config_.head_norms) {
      AddNorm(layer.query_norm, names.query_norm, config_.head_width());
      AddNorm(layer.key_norm, names.key_norm, config_.head_width());
    }
  }

  void AddRestOfEncoder(Weights& weights) {
    const EncoderNames& names = config_.family->encoder;
    scope_ = config_.family->prefix;
    if (const std::int64_t span = config_.distances.span; span > 0) {
      Add(weights.distances, {names.distances}, ".weight", {2 * span, hidden_});
    }
    if (config_.distances.normalized) AddNorm(weights.distance_norm, names.distance_norm, hidden_);
    if (const int width = config_.convolution.width; width > 0) {
      AddAffine(weights.convolution, {names.convolution}, {hidden_, hidden_, width});
      AddNorm(weights.convolution_norm, names.convolution_norm, hidden_);
    }
    if (config_.pre_norm) AddSumNorm(weights.final_norm, names.final_norm);
  }

  void AddHead(int labels, Weights& weights) {
    const Family& family = *config_.family;
    scope_.clear();
    in_head_ = true;
    if (config_.causal) {
      AddAffine(weights.classifier,
                {config_.predicts_next ? config_.token_head.decoder : family.classifier},
                {labels, hidden_}, /*bias=*/false);
      return;
    }
    if (config_.predicts_tokens) {
      const TokenHead& head = config_.token_head;
      const std::int64_t width = config_.embedding;
      AddAffine(weights.pooler, {head.transform}, {width, hidden_}, config_.biases.pooler);
      AddNorm(weights.head_norm, head.norm, width);
      AddAffine(weights.classifier, {head.decoder}, {labels, width}, config_.biases.decoder);
      return;
    }
    AddAffine(weights.pooler, {family.pooler}, {hidden_, hidden_}, config_.biases.pooler);
    if (!family.pooler_norm.empty()) AddNorm(weights.head_norm, family.pooler_norm, hidden_);
    AddAffine(weights.classifier, {family.classifier}, {labels, hidden_});
  }

  std::vector<Parameter> Take() { return std::move(parameters_); }

 private:
  using Modules = std::initializer_list<std::string_view>;

  void Add(at::Tensor& tensor, Modules modules, std::string_view suffix,
           std::vector<std::int64_t> shape, std::int64_t later_height = 0) {
    Parameter parameter{.tensor = &tensor,
                        .shape = std::move(shape),
                        .later_height = later_height,
                        .in_head = in_head_,
                        .always_float32 = in_head_};
    for (const std::string_view name : modules)
      parameter.names.push_back(Cat(scope_, name, suffix));
    parameters_.push_back(std::move(parameter));
  }

  void AddAffine(Affine& affine, Modules modules, const std::vector<std::int64_t>& shape,
                 bool bias = true, std::int64_t later_height = 0) {
    Add(affine.weight, modules, ".weight", shape, later_height);
    if (bias) Add(affine.bias, modules, ".bias", {shape.front()}, later_height);
  }

  void AddNorm(Affine& norm, std::string_view name, std::int64_t width) {
    AddAffine(norm, {name}, {width}, config_.biases.norm);
  }

  // A norm of the residual stream.
  void AddSumNorm(Affine& norm, std::string_view name) {
    const std::size_t first = parameters_.size();
    AddNorm(norm, name, hidden_);
    for (Parameter& added : std::span(parameters_).subspan(first)) {
      added.always_float32 = config_.pre_norm;
    }
  }

  const Config& config_;
  const std::int64_t hidden_;
  std::string scope_;
  bool in_head_ = false;
  std::vector<Parameter> parameters_;
};

}  // namespace

std::vector<std::int64_t> Parameter::ShapeOf(std::size_t part) const {
  std::vector<std::int64_t> own = shape;
  if (part > 0 && later_height > 0) own.front() = later_height;
  return own;
}

std::vector<std::int64_t> Parameter::stacked_shape() const {
  std::vector<std::int64_t> stacked = shape;
  stacked.front() += (std::ssize(names) - 1) * ShapeOf(1).front();
  return stacked;
}

std::vector<Parameter> ListParameters(const Config& config, int labels, Weights& weights) {
  ParameterList list(config);
  list.AddEmbeddings(weights);
  weights.layers.resize(config.layers);
  for (int index = 0; index < config.layers; ++index) list.AddLayer(index, weights.layers[index]);
  list.AddRestOfEncoder(weights);
  list.AddHead(labels, weights);
  return list.Take();
}

}  // namespace pith::model

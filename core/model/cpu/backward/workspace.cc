#include "core/model/cpu/backward/workspace.h"

namespace pith::model::cpu {
namespace {

constexpr int kCacheLineFloats = 16;
constexpr int kWidestPanel = 32;

// Hands out consecutive parts of some memory. Without any, it only counts.
class Arena {
 public:
  explicit Arena(float* memory = nullptr) : memory_(memory) {}

  float* Take(std::size_t rows, int columns) {
    float* const part = memory_ != nullptr ? memory_ + used_ : nullptr;
    used_ += rows * RoundUp(columns, kCacheLineFloats);
    return part;
  }

  // Rows are an odd number of cache lines apart, so that they do not compete for one cache set.
  Rows<float> TakeRows(int rows, int columns) {
    const int stride = RoundUp(columns, kWidestPanel) + kCacheLineFloats;
    return {Take(rows, stride), stride};
  }

  std::size_t bytes() const { return used_ * sizeof(float); }

 private:
  float* memory_;
  std::size_t used_ = 0;
};

LayerRecord TakeRecord(Arena& arena, const Config& config, int tokens) {
  return {.query = arena.TakeRows(tokens, config.query_width()),
          .key_and_value = arena.TakeRows(tokens, 2 * config.key_width()),
          .attention_norm_input = arena.TakeRows(tokens, config.hidden),
          .output_norm_input = arena.TakeRows(tokens, config.hidden),
          .up_slopes = arena.TakeRows(tokens, config.intermediate),
          .gate_slopes = arena.TakeRows(config.gated ? tokens : 0, config.intermediate)};
}

HeadScratch TakeScratch(Arena& arena, const Config& config, int longest) {
  constexpr int kBlock = HeadScratch::kBlockQueries;
  const int keys = RoundUp(longest, kWidestPanel);
  const int width = RoundUp(config.head_width(), kWidestPanel);
  const int buckets = 2 * config.distances.span;
  const int distance_keys = config.distances.as_queries ? keys : 0;
  return {.queries = arena.TakeRows(keys, width),
          .keys = arena.TakeRows(keys, width),
          .d_queries = arena.TakeRows(keys, width),
          .d_keys = arena.TakeRows(keys, width),
          .d_values = arena.TakeRows(keys, width),
          .key_columns = arena.Take(keys, width),
          .value_columns = arena.Take(keys, width),
          .key_rows = arena.Take(keys, width),
          .block_rows = arena.Take(kBlock, width),
          .keep = arena.Take(1, keys),
          .d_keep = arena.Take(1, keys),
          .d_attention = arena.Take(1, keys),
          .shares = arena.TakeRows(kBlock, keys),
          .weights = arena.TakeRows(kBlock, keys),
          .d_scores = arena.TakeRows(kBlock, keys),
          .transposed = {arena.Take(keys, kBlock), kBlock},
          .query_distances = arena.TakeRows(config.distances.as_keys ? kBlock : 0, buckets),
          .key_distances = arena.TakeRows(distance_keys, buckets),
          .d_key_distances = arena.TakeRows(distance_keys, buckets)};
}

GradientWorkspace TakeWorkspace(Arena& arena, const Config& config, const WorkspaceShape& shape) {
  GradientWorkspace workspace{
      .x = arena.TakeRows(shape.tokens, config.hidden),
      .head_tokens = arena.TakeRows(shape.rows, config.hidden),
      .branch = arena.TakeRows(shape.tokens, config.hidden),
      .attended = arena.TakeRows(shape.tokens, std::max(config.hidden, config.query_width())),
      .wide = arena.TakeRows(shape.tokens, config.intermediate),
      .d_keep = arena.TakeRows(config.heads, shape.tokens),
      .d_attention = arena.TakeRows(config.heads, shape.tokens)};
  Arena one_record;
  TakeRecord(one_record, config, shape.tokens);
  const auto recorded = static_cast<int>(
      std::clamp<std::size_t>(shape.max_record_bytes / one_record.bytes(), 1, config.layers));
  for (int layer = 0; layer < config.layers; ++layer) {
    if (layer < config.layers - recorded) {
      workspace.inputs.push_back(arena.TakeRows(shape.tokens, config.hidden));
    } else {
      workspace.records.push_back(TakeRecord(arena, config, shape.tokens));
    }
  }
  for (int thread = 0; thread < shape.threads; ++thread) {
    workspace.scratch.push_back(TakeScratch(arena, config, shape.longest));
  }
  return workspace;
}

}  // namespace

std::size_t GradientWorkspace::Bytes(const Config& config, const WorkspaceShape& shape) {
  Arena counter;
  TakeWorkspace(counter, config, shape);
  return counter.bytes();
}

GradientWorkspace GradientWorkspace::In(Buffer& memory, const Config& config,
                                        const WorkspaceShape& shape) {
  Arena arena(memory.Reserve(Bytes(config, shape) / sizeof(float)));
  return TakeWorkspace(arena, config, shape);
}

}  // namespace pith::model::cpu

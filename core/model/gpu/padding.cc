#include "core/model/gpu/padding.h"

#include <algorithm>

#include "core/model/gpu/kernels.h"

namespace pith::model {

std::vector<PaddedSize> PaddedSizes(int max_length, int max_batch_tokens) {
  constexpr int kShort = cuda::ShortAttention::kMaxLength;
  std::vector<PaddedSize> sizes;
  for (const int tokens : {128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096}) {
    // The default levels of sufficiency give a sentence rows of 7 or 8 tokens on average, and a
    // paragraph rows of 25 or more. Spare rows are not free: each takes a token.
    sizes.push_back({.tokens = tokens, .rows = tokens / 6, .longest = kShort});
    if (max_length > kShort) {
      sizes.push_back(
          {.tokens = tokens, .rows = 8 + tokens / 24, .longest = std::min(tokens, max_length)});
    }
    if (tokens >= max_batch_tokens) break;
  }
  return sizes;
}

bool Fits(const schedule::Batch& batch, const PaddedSize& size) {
  const int spare_rows = size.rows - batch.rows();
  const int spare_tokens = size.tokens - batch.row_starts.back();
  return spare_rows >= 0 && spare_tokens >= spare_rows &&
         spare_tokens <= spare_rows * size.longest && std::ssize(batch.ids) <= size.tokens &&
         batch.length(batch.rows() - 1) <= size.longest;
}

schedule::Batch Pad(const schedule::Batch& batch, const PaddedSize& size) {
  schedule::Batch padded = batch;
  // Every table has an entry 0.
  for (auto* list : {&padded.ids, &padded.type_ids, &padded.positions, &padded.tokens}) {
    list->resize(size.tokens, 0);
  }
  for (int spare_rows = size.rows - batch.rows(); spare_rows > 0; --spare_rows) {
    const int start = padded.row_starts.back();
    padded.row_starts.push_back(start + (size.tokens - start) / spare_rows);
  }
  if (!padded.head_offsets.empty()) padded.head_offsets.resize(size.rows, 0);
  return padded;
}

}  // namespace pith::model

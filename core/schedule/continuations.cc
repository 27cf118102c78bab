#include "core/schedule/continuations.h"

#include <algorithm>

namespace pith::schedule {

Continuations::Continuations(std::span<const std::vector<std::int32_t>> labels)
    : labels_(static_cast<int>(labels.size())) {
  for (int label = 0; label < labels_; ++label) {
    const std::vector<std::int32_t>& ids = labels[label];
    targets_.push_back({.label = label, .id = ids.front()});
    for (int next = 1; next < std::ssize(ids); ++next) {
      tokens_.push_back({.id = ids[next - 1], .branch = label + 1, .distance = next});
      targets_.push_back({.label = label, .offset = size(), .id = ids[next]});
      depth_ = std::max(depth_, next);
    }
  }
}

int Continuations::AddTo(Batch& batch, int row, int offset, int position) const {
  const auto first = static_cast<int>(batch.ids.size());
  for (const Token& token : tokens_) {
    batch.ids.push_back(token.id);
    batch.type_ids.push_back(token.branch);
    batch.positions.push_back(position + token.distance);
  }
  for (const Batch::Target& target : targets_) {
    batch.targets.push_back({row, target.label, offset + target.offset, target.id});
  }
  batch.labels = std::max(batch.labels, labels_);
  return first;
}

}  // namespace pith::schedule

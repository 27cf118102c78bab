#pragma once

#include <optional>
#include <vector>

#include "core/model/passes/attention.h"
#include "core/model/passes/torch_ops.h"

namespace pith::model {

// A model as the packed pass runs it, with what no input changes computed once.
struct PackedModel {
  // Waits for the device, since other streams will read the result.
  PackedModel(Config model_config, Weights model_weights, const Device& device);

  Config config;
  Weights weights;
  PositionEncoding encoding;
  std::vector<DistanceVectors> distances;  // By layer.
};

// Bounds on a batch's rows, and the attention kernels that the host has chosen by them.
struct RowBounds {
  int longest = 0;     // No row is longer.
  int farthest = 0;    // No position is higher.
  int short_rows = 0;  // The first so many rows are short enough for Pith's own kernel.
  bool flash = false;  // For every layer that hides no key.
  BinShape bins;       // For the other layers, if there are any.
};

// The pass that serves masks. What it queues depends only on `bounds` and the sizes of `lists`,
// which was uploaded with `bounds.bins`.
class PackedOps : public TorchOps {
 public:
  PackedOps(const PackedModel& model, DeviceBatch lists, const RowBounds& bounds);

  at::Tensor Attention(int index, const at::Tensor& x) const final;

 protected:
  // Attention without bins.
  virtual at::Tensor AttendUnpadded(const AttentionInput& input) const;

  const RowBounds bounds_;

 private:
  // Stores the keys and values of the rows that fill a prefix.
  void FillPrefixes(int index, const at::Tensor& keys, const at::Tensor& values) const;

  const std::vector<DistanceVectors>& distances_;
  at::Tensor distinct_;  // The embedding of each distinct token.
  std::optional<BinnedAttention> in_bins_;
};

}  // namespace pith::model

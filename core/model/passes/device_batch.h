// Checks a batch, uploads it, and downloads its logits.
#pragma once

#include <any>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

#include "core/model/device/device.h"
#include "core/model/passes/bins.h"
#include "core/model/spec/config.h"
#include "core/schedule/backend.h"

namespace pith::model {

// On a GPU, one index outside its table would break CUDA until the process restarts.
absl::Status CheckIndexes(const Config& config, const schedule::Batch& batch);

// Refuses a pass that needs more bytes than the host has free, naming its longest row's tokens.
// Linux would grant more than it has, and then kill the server.
absl::Status CheckRoomForGradients(double needed, int longest);

// That check, on the CPU, for the passes of training. They hold the scores of every pair
// of tokens in a row: of each layer if `backward`, else of one at a time.
absl::Status CheckRoomForScores(const Config& config, const schedule::Batch& batch,
                                const Device& device, bool backward);

// A batch's lists, and those that a pass derives from them on the host, as int32 tensors.
struct DeviceBatch {
  at::Tensor ids, type_ids, positions, tokens, row_starts;
  at::Tensor head_tokens;  // Batch::head_token() of each row.
  // For a model with a convolution: for each token, the tokens of its row at the positions around
  // its own. Where the row has none, the entry is the number of tokens.
  at::Tensor neighbours;
  at::Tensor slot_tokens, slot_rows, token_slots, past_keys, slot_pasts;  // As in Bins.
  // For Batch::targets: the tokens that any follows, each target's place in those, its id, and
  // where the targets of each label of each row start.
  at::Tensor read_tokens, target_reads, target_ids, target_starts;
  at::Tensor memory;  // The others are parts of it.

  // KeysAndValues() of PrefixesRead().
  std::vector<at::Tensor> prefixes;
  // Each prefix that a row fills, with that row's first token.
  std::vector<std::pair<schedule::Prefix*, int>> fills;
};

// [layers, tokens, the rotated keys and then the values], in the precision of the pass that wrote
// it.
inline const at::Tensor& KeysAndValues(const schedule::Prefix& prefix) {
  return std::any_cast<const at::Tensor&>(prefix.keys_and_values);
}

// Gives each prefix that the batch fills its memory.
void AllocatePrefixes(const Config& config, const DeviceBatch& lists,
                      const at::TensorOptions& options);

// On a GPU this is one copy, which the host does not wait for. If `memory` is given, the lists are
// written there. It comes from an earlier upload whose lists had the same sizes.
DeviceBatch Upload(const Config& config, const schedule::Batch& batch, c10::Device device,
                   const BinShape& bins = {}, const at::Tensor& memory = {});

// Waits for `logits`, which are float32.
explain::Logits Download(const at::Tensor& logits);

}  // namespace pith::model

#include "core/checkpoint/adapter.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "core/base/error.h"

namespace pith::checkpoint {
namespace {

// One of the tensors that PEFT puts in a module.
struct LoraPart {
  std::string_view suffix;
  std::string_view changes;  // The suffix of the module's own tensor.
  bool is_up = false;
  bool transposed = false;
};

constexpr LoraPart kLoraParts[] = {{".lora_A.weight", ".weight"},
                                   {".lora_B.weight", ".weight", true},
                                   {".lora_B.bias", ".bias", true},
                                   {".lora_embedding_A", ".weight", false, true},
                                   {".lora_embedding_B", ".weight", true, true}};

// PEFT also saves the unused original of a module that it trained whole, and constant buffers.
bool IsNeverRead(const std::string& name) {
  return absl::StrContains(name, ".original_module.") || name.ends_with(".position_ids");
}

}  // namespace

absl::StatusOr<Adapter> MakeAdapter(AdapterConfig config, const std::filesystem::path& path,
                                    const TensorMap& tensors) {
  constexpr std::string_view kPrefix = "base_model.model.";
  Adapter adapter{.config = std::move(config), .path = path};
  for (const auto& [stored_name, tensor] : tensors) {
    if (IsNeverRead(stored_name)) continue;
    if (!stored_name.starts_with(kPrefix)) {
      return UnsupportedAdapter(
          path, Cat("holds ", Quote(stored_name), ", whose name should start with ", kPrefix, "*"));
    }
    // Less the wrappers that PEFT puts around modules.
    const std::string name = absl::StrReplaceAll(
        stored_name.substr(kPrefix.size()),
        {{".base_layer", ""}, {".modules_to_save.default", ""}, {".modules_to_save", ""}});
    const auto* part = std::ranges::find_if(
        kLoraParts, [&](const LoraPart& each) { return name.ends_with(each.suffix); });
    if (part == std::end(kLoraParts)) {
      adapter.replacements[name] = tensor;
      continue;
    }
    const std::string module = name.substr(0, name.size() - part->suffix.size());
    LowRankUpdate& update = adapter.updates[Cat(module, part->changes)];
    update.module = module;
    update.transposed = part->transposed;
    (part->is_up ? update.up : update.down) = tensor;
  }
  if (adapter.updates.empty() && adapter.replacements.empty()) {
    return Error(absl::StatusCode::kDataLoss, "CHECKPOINT_INCONSISTENT",
                 Cat(Quote(path.string()), " holds no tensors. Save the adapter again."));
  }
  return adapter;
}

}  // namespace pith::checkpoint

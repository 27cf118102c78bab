#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::checkpoint {

// The model that an adapter was trained on.
struct AdapterBase {
  std::string source;    // A folder or a Hub id. May be empty.
  std::string revision;  // May be empty.
};

// Tests a module's full name, such as "bert.encoder.layer.0.attention.self.query".
using ModuleTest = std::function<bool(const std::string& module)>;

// A number that some modules have their own value of. The first match counts.
struct PerModule {
  struct Exception {
    ModuleTest matches;
    double value = 0;
  };

  double Of(const std::string& module) const;

  double usual = 0;
  std::vector<Exception> exceptions;
};

// The adapter_config.json of a LoRA adapter that PEFT saved.
struct AdapterConfig {
  // Whether PEFT would give the module a pair of low-rank matrices.
  bool Targets(const std::string& module) const;
  // What their product is multiplied by.
  double ScaleOf(const std::string& module) const;

  AdapterBase base;
  bool for_causal_model = false;  // Whether it was trained on a decoder's language-model head.
  PerModule rank;
  PerModule alpha;
  bool rank_stabilized = false;
  ModuleTest included;  // Each is empty if the file does not say.
  ModuleTest excluded;
  std::set<int> layers;  // Empty for all.
};

// Refuses, by name, every other kind of adapter, and each setting that would make it one.
absl::StatusOr<AdapterConfig> ReadAdapterConfig(const std::filesystem::path& path);

// The error for the file of an adapter that Pith cannot merge. `cause` follows the file's name.
absl::Status UnsupportedAdapter(const std::filesystem::path& file, std::string_view cause);

}  // namespace pith::checkpoint

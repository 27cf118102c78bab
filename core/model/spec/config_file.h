#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <absl/status/status.h>
#include <nlohmann/json.hpp>

#include "core/model/spec/activation.h"

namespace pith::model {

// The settings of one config.json. A setting that is absent or null has the fallback, which is
// transformers' default. A bad one gives some valid value, so that reading can go on, and the first
// such fault is kept for status().
class ConfigFile {
 public:
  static constexpr int kMaxSize = 1 << 20;

  ConfigFile(const std::filesystem::path& path, const nlohmann::json& root)
      : path_(path), root_(root) {}

  const absl::Status& status() const { return status_; }

  // A key with dots names a setting inside others. Null if there is no such setting.
  const nlohmann::json& Find(std::string_view key) const;
  bool IsExplicitNull(std::string_view key) const;

  template <typename T>
  T Get(std::string_view key, T fallback) {
    const nlohmann::json& value = Find(key);
    try {
      if (!value.is_null()) return value.get<T>();
    } catch (const nlohmann::json::type_error&) {
      Malformed(key, "has a value of the wrong type.");
    }
    return fallback;
  }

  // Required, unless `fallback` is in the range.
  int Integer(std::string_view key, int low, int high, int fallback = -1);
  double Positive(std::string_view key, double fallback);
  Activation ActivationOf(std::string_view key, const std::string& fallback = "gelu");

  // Refuses the setting unless it is absent or has this value.
  void Require(std::string_view key, const nlohmann::json& only);
  // The setting is one that transformers may run, but Pith cannot.
  void Refuse(std::string_view key,
              std::string_view remedy = "Use a checkpoint without that setting.");
  // `problem` is the rest of a sentence that begins with `key`.
  void Malformed(std::string_view key, std::string_view problem);

 private:
  const std::filesystem::path& path_;
  const nlohmann::json& root_;
  absl::Status status_;
};

}  // namespace pith::model

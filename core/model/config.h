#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/model/family.h"

namespace pith::model {

// A checkpoint's config.json, checked, in terms that all families share.
struct Config {
  const Family* family = nullptr;
  int vocabulary = 0;
  int type_vocabulary = 0;  // 0 if the model has no segment embeddings.
  int positions = 0;
  int first_position = 0;
  int hidden = 0;
  int layers = 0;
  int heads = 0;
  int intermediate = 0;
  Activation activation = Activation::kGelu;
  double norm_epsilon = 0;
  // Set by whoever loads it: use the checkpoint's masked-language-model head, whose labels are the
  // vocabulary, instead of a classifier's.
  bool predicts_tokens = false;

  // These three may be empty.
  std::string architecture;  // Such as "BertForSequenceClassification".
  std::string problem_type;
  std::vector<std::string> labels;

  int max_tokens() const { return positions - first_position; }
  // `labels`, or for a config without any, the names that transformers gives `count` of them. A
  // name that repeats gets its index appended, so that every label can be asked for.
  std::vector<std::string> LabelNames(int count) const;
};

// Refuses a family or a setting that Pith would not compute as transformers does.
absl::StatusOr<Config> ReadConfig(const std::filesystem::path& folder);

}  // namespace pith::model

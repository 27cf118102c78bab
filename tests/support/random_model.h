#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "core/checkpoint/stored_weights.h"
#include "core/model/spec/config.h"
#include "tests/support/temp_dir.h"

namespace pith::testing {

// A family, and settings that choose among its ways of computing.
struct ModelVariant {
  std::string_view name;
  std::string_view model_type;
  std::string_view settings = "{}";  // More of config.json.
};

// Every family, with buckets and windows small enough for short rows to cross them.
std::span<const ModelVariant> ModelVariants();

// A three-label classifier with seeded weights, on disk. They are scaled so that its output depends
// on every token, which a freshly initialised model's does not.
class RandomModel {
 public:
  struct Shape {
    int hidden = 64;
    int layers = 3;
    int heads = 4;
    int vocabulary = 100;
    bool predicts_tokens = false;  // A language model instead: a masked one, or a decoder.
  };

  RandomModel(const model::Family& family, const Shape& shape);
  RandomModel(const ModelVariant& variant, const Shape& shape);

  // It has no tokenizer.
  const std::filesystem::path& folder() const { return folder_.path(); }
  const model::Config& config() const { return config_; }
  const checkpoint::StoredWeights& file() const { return *file_; }

 private:
  TempDir folder_;
  model::Config config_;
  std::unique_ptr<checkpoint::StoredWeights> file_;
};

}  // namespace pith::testing

#pragma once

#include <memory>

#include "core/checkpoint/stored_weights.h"
#include "core/model/config.h"
#include "tests/support/temp_dir.h"

namespace pith::testing {

// A three-label classifier with seeded weights, on disk. They are scaled so that its output depends
// on every token, which a freshly initialised model's does not.
class RandomModel {
 public:
  struct Shape {
    int hidden = 64;
    int layers = 3;
    int heads = 4;
    int vocabulary = 100;
    bool predicts_tokens = false;  // A masked language model instead.
  };

  RandomModel(const model::Family& family, const Shape& shape);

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

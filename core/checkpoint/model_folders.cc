#include "core/checkpoint/model_folders.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/checkpoint/weights_form.h"

namespace pith::checkpoint {

ModelFolders::ModelFolders(const std::filesystem::path& folder, const std::filesystem::path& base)
    : config(folder), tokenizer(folder), weights(folder) {
  const auto has = [&](std::string_view file) { return IsFile(folder / file); };
  if (has(kAdapterConfigFile)) adapter = folder;
  if (base.empty()) return;
  weights = base;
  if (!has("config.json")) config = base;
  if (std::ranges::none_of(kSignsOfTokenizer, has)) tokenizer = base;
}

}  // namespace pith::checkpoint

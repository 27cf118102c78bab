#pragma once

#include <array>
#include <filesystem>
#include <string_view>

namespace pith::checkpoint {

// An adapter's folder that has any of these has a tokenizer of its own.
inline constexpr std::array<std::string_view, 5> kSignsOfTokenizer = {
    "tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json", "spm.model"};

// Where each part of a model is. They differ only for an adapter that is apart from its base.
struct ModelFolders {
  // Looks at what `folder` holds. With a `base`, that has the weights, and what else `folder`
  // lacks. NOLINTNEXTLINE(google-explicit-constructor): most models are one folder.
  ModelFolders(const std::filesystem::path& folder, const std::filesystem::path& base = {});

  std::filesystem::path config;
  std::filesystem::path tokenizer;
  std::filesystem::path weights;
  std::filesystem::path adapter;  // Empty if it has none.
};

}  // namespace pith::checkpoint

#include "core/explain/mask_table.h"

#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>
#include <absl/types/span.h>

namespace pith::explain {

struct MaskTable::Contents {
  // Hashes and compares numbers by the masks that they stand for.
  struct ByMask {
    const Contents* contents;

    std::size_t operator()(int number) const { return absl::HashOf(contents->WordsOf(number)); }
    bool operator()(int a, int b) const { return contents->WordsOf(a) == contents->WordsOf(b); }
  };

  explicit Contents(int units) : width(Mask::None(units).words().size()) {}

  absl::Span<const std::uint64_t> WordsOf(int number) const {
    return {words.data() + number * width, width};
  }

  std::size_t width;
  std::vector<std::uint64_t> words;
  absl::flat_hash_set<int, ByMask, ByMask> numbers{0, ByMask{this}, ByMask{this}};
};

MaskTable::MaskTable(int units, int expected) : contents_(std::make_unique<Contents>(units)) {
  contents_->words.reserve((expected + 1) * contents_->width);
  contents_->numbers.reserve(expected);
}
MaskTable::MaskTable(MaskTable&&) noexcept = default;
MaskTable& MaskTable::operator=(MaskTable&&) noexcept = default;
MaskTable::~MaskTable() = default;

MaskTable::Entry MaskTable::Add(const Mask& mask) {
  std::vector<std::uint64_t>& words = contents_->words;
  words.insert(words.end(), mask.words().begin(), mask.words().end());
  const auto [entry, is_new] = contents_->numbers.insert(size());
  if (!is_new) words.resize(words.size() - contents_->width);
  return {*entry, is_new};
}

int MaskTable::size() const { return static_cast<int>(contents_->numbers.size()); }

void MaskTable::Truncate(int count) {
  while (size() > count) contents_->numbers.erase(size() - 1);
  contents_->words.resize(size() * contents_->width);
}

}  // namespace pith::explain

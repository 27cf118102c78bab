#include "core/schedule/batch_builder.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

namespace pith::schedule {
namespace {

// Fills in `rows` and `row_starts`. Rows go by length, so that equal ones share an attention call.
void LayOutRows(std::span<const Slice> slices, BuiltBatch& built) {
  std::vector<std::uint64_t> order;  // Each mask's length, then its number.
  for (const Slice& slice : slices) {
    for (const int length : slice.lengths)
      order.push_back(std::uint64_t{static_cast<unsigned>(length)} << 32 | order.size());
  }
  std::ranges::sort(order);

  built.rows.resize(order.size());
  for (const std::uint64_t key : order) {
    built.rows[key & 0xffffffff] = built.batch.rows();
    built.batch.row_starts.push_back(built.batch.row_starts.back() + static_cast<int>(key >> 32));
  }
}

// Writes rows under Attention Mask. This runs for every token of every mask that a GPU is fed, so
// it works on bits by position, 64 at a time.
class KeptTokenWriter {
 public:
  explicit KeptTokenWriter(Batch& batch) : batch_(batch) {}

  void Write(const Slice& slice, std::span<const int> rows) {
    const std::span<const Sequence::Token> tokens = slice.sequence->tokens;
    FindRuns(tokens);
    const std::size_t width = always_.size();
    kept_.resize(rows.size() * width);
    used_ = always_;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::span<std::uint64_t> kept = std::span(kept_).subspan(i * width, width);
      FindKept(slice.masks[i], kept);
      std::ranges::transform(kept, used_, used_.begin(), std::bit_or());
    }
    List(tokens);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::int32_t* out = &batch_.tokens[batch_.row_starts[rows[i]]];
      ForEachOne(std::span(kept_).subspan(i * width, width),
                 [&](int position) { *out++ = entries_[position]; });
    }
  }

 private:
  // Tokens of consecutive units, within one word of the mask and one word of the positions.
  struct Run {
    unsigned unit = 0;
    unsigned position = 0;
    std::uint64_t bits = 1;  // As many ones as it has tokens.
  };

  template <typename Visit>
  static void ForEachOne(std::span<const std::uint64_t> words, Visit visit) {
    for (int word = 0; word < std::ssize(words); ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        visit(64 * word + std::countr_zero(bits));
      }
    }
  }

  void FindRuns(std::span<const Sequence::Token> tokens) {
    runs_.clear();
    always_.assign((tokens.size() + 63) / 64, 0);
    for (unsigned position = 0, end = 0; position < tokens.size(); position = end) {
      const int unit = tokens[end++].unit;
      if (unit == Sequence::kAlwaysKept) {
        always_[position / 64] |= std::uint64_t{1} << position % 64;
        continue;
      }
      const std::size_t room = 64 - std::max<unsigned>(position % 64, unit % 64);
      const std::size_t last = std::min(tokens.size(), position + room);
      while (end < last && tokens[end].unit == unit + static_cast<int>(end - position)) ++end;
      runs_.push_back(
          {static_cast<unsigned>(unit), position, ~std::uint64_t{0} >> (64 - (end - position))});
    }
  }

  void FindKept(const explain::Mask& mask, std::span<std::uint64_t> kept) const {
    std::ranges::copy(always_, kept.begin());
    const std::span<const std::uint64_t> units = mask.words();
    for (const Run& run : runs_) {
      kept[run.position / 64] |= (units[run.unit / 64] >> run.unit % 64 & run.bits)
                                 << run.position % 64;
    }
  }

  // Lists the tokens that some row keeps.
  void List(std::span<const Sequence::Token> tokens) {
    int entry = static_cast<int>(batch_.ids.size());
    std::size_t size = entry;
    for (const std::uint64_t word : used_) size += std::popcount(word);
    for (auto* list : {&batch_.ids, &batch_.type_ids, &batch_.positions}) list->resize(size);
    entries_.resize(std::max(entries_.size(), tokens.size()));
    ForEachOne(used_, [&](int position) {
      const Sequence::Token token = tokens[position];
      batch_.ids[entry] = token.id;
      batch_.type_ids[entry] = token.type_id;
      batch_.positions[entry] = position;
      entries_[position] = entry++;
    });
  }

  Batch& batch_;
  std::vector<Run> runs_;
  // Bits by position: the tokens that are never masked, that each row keeps, and that any does.
  std::vector<std::uint64_t> always_, kept_, used_;
  std::vector<std::int32_t> entries_;  // Each used position's index in the batch's lists.
};

// Writes the rows of one sequence under any Replace function, listing each of its distinct tokens
// once.
class RowWriter {
 public:
  RowWriter(const Sequence& sequence, Batch& batch)
      : sequence_(sequence),
        batch_(batch),
        kept_at_(sequence.size(), kNotListed),
        removed_at_(sequence.drops_removed() ? 0 : sequence.size(), kNotListed) {}

  void Write(const explain::Mask& mask, int row, const Batch::Past& past) {
    const std::int32_t stand_in =
        sequence_.replace == Replace::kMaskToken ? sequence_.mask_id : Batch::kZeroVector;
    std::int32_t* out = &batch_.tokens[batch_.row_starts[row]];
    int length = 0;
    for (int index = past.tokens; index < sequence_.size(); ++index) {
      const Sequence::Token& token = sequence_.tokens[index];
      if (token.KeptBy(mask)) {
        const int position = sequence_.replace == Replace::kSliceOut ? past.tokens + length : index;
        out[length++] = List(kept_at_[index], token.id, token.type_id, position);
      } else if (!sequence_.drops_removed()) {
        out[length++] = List(removed_at_[index], stand_in, token.type_id, index);
      }
    }
    if (!sequence_.causal) return;
    batch_.pasts.resize(batch_.rows());
    batch_.pasts[row] = past;
    batch_.head_offsets.resize(batch_.rows());
    batch_.head_offsets[row] = length - 1;
    if (const Continuations* labels = sequence_.continuations.get()) {
      const int first = labels->AddTo(batch_, row, length - 1, batch_.positions[out[length - 1]]);
      std::iota(out + length, out + length + labels->size(), first);
    }
  }

 private:
  static constexpr int kNotListed = -1;

  // `listed_at` remembers the token's last entry, which serves again unless the token has moved.
  int List(int& listed_at, std::int32_t id, std::int32_t type_id, int position) {
    if (listed_at == kNotListed || batch_.positions[listed_at] != position) {
      listed_at = static_cast<int>(batch_.ids.size());
      batch_.ids.push_back(id);
      batch_.type_ids.push_back(type_id);
      batch_.positions.push_back(position);
    }
    return listed_at;
  }

  const Sequence& sequence_;
  Batch& batch_;
  std::vector<int> kept_at_;
  std::vector<int> removed_at_;
};

}  // namespace

BuiltBatch BuildBatch(std::span<const Slice> slices, BuiltBatch spare) {
  BuiltBatch built = std::move(spare);
  Batch& batch = built.batch;
  for (auto* list : {&batch.ids, &batch.type_ids, &batch.positions, &batch.head_offsets}) {
    list->clear();
  }
  batch.pasts.clear();
  batch.targets.clear();
  batch.labels = 1;
  batch.row_starts = {0};
  LayOutRows(slices, built);
  batch.tokens.resize(batch.row_starts.back());
  KeptTokenWriter kept_tokens(batch);
  std::span<const int> rows = built.rows;
  for (const Slice& slice : slices) {
    const Sequence& sequence = *slice.sequence;
    if (sequence.replace == Replace::kAttentionMask && !sequence.causal) {
      kept_tokens.Write(slice, rows.first(slice.masks.size()));
    } else {
      RowWriter writer(sequence, batch);
      const int shared = slice.prefix != nullptr && !slice.fills ? slice.prefix->tokens : 0;
      for (std::size_t i = 0; i < slice.masks.size(); ++i) {
        const explain::Mask& mask = slice.masks[i];
        writer.Write(mask, rows[i], {slice.prefix, sequence.KeptPrefix(mask, shared), slice.fills});
      }
    }
    rows = rows.subspan(slice.masks.size());
  }
  std::ranges::stable_sort(batch.targets, {}, &Batch::Target::row);
  return built;
}

}  // namespace pith::schedule

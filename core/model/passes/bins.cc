#include "core/model/passes/bins.h"

#include <algorithm>
#include <numeric>

namespace pith::model {
namespace {

// A GPU's attention works on tiles of at least 32 queries, and copies a mask whose rows are not a
// multiple of 8 long.
int Aligned(int size) { return (size + 7) / 8 * 8; }
int BinWidth(int longest) { return std::max(32, Aligned(longest)); }

// Calls `place(row, slot, prefix)` with each row's first slot, and its prefix's place in `prefixes`
// or else their number. A row starts a new bin unless it fits the current one and has its prefix.
// Returns the slot after the last.
template <typename Place>
int PlaceRows(const schedule::Batch& batch, const std::vector<const schedule::Prefix*>& prefixes,
              int width, Place place) {
  std::vector<std::pair<int, int>> order;  // Each row's prefix, and the row.
  for (int row = 0; row < batch.rows(); ++row) {
    const schedule::Batch::Past past = batch.past(row);
    const auto found = past.tokens > 0 ? std::ranges::find(prefixes, past.prefix) : prefixes.end();
    order.emplace_back(found - prefixes.begin(), row);
  }
  if (!prefixes.empty()) std::ranges::sort(order);
  int slot = 0;
  int current = 0;
  for (const auto& [prefix, row] : order) {
    const int room = (width - slot % width) % width;
    if (batch.length(row) > room || prefix != current) slot += room;
    current = prefix;
    place(row, slot, prefix);
    slot += batch.length(row);
  }
  return slot;
}

}  // namespace

std::vector<const schedule::Prefix*> PrefixesRead(const schedule::Batch& batch) {
  std::vector<const schedule::Prefix*> prefixes;
  for (const schedule::Batch::Past& past : batch.pasts) {
    if (past.tokens > 0 && std::ranges::count(prefixes, past.prefix) == 0) {
      prefixes.push_back(past.prefix);
    }
  }
  return prefixes;
}

BinShape BinsFor(const schedule::Batch& batch, int longest) {
  // Each bin has a copy of its prefix, so a long one is shared by more rows.
  constexpr int kWidestForPrefix = 256;
  int past = 0;
  for (const schedule::Batch::Past& each : batch.pasts) past = std::max(past, each.tokens);
  const int width =
      BinWidth(std::max(longest, std::min({past, kWidestForPrefix, batch.row_starts.back()})));
  const int slots = PlaceRows(batch, PrefixesRead(batch), width, [](auto... /*place*/) {});
  return {.count = (slots + width - 1) / width, .width = width, .past = Aligned(past)};
}

BinShape BinsForAny(int tokens, int longest) {
  const int width = BinWidth(longest);
  // Any two bins in a row hold more than `width` tokens.
  return {.count = 2 * (tokens / (width + 1)) + 1, .width = width};
}

Bins FillBins(const schedule::Batch& batch, const BinShape& shape) {
  if (shape.count == 0) return {};
  const std::size_t slots = static_cast<std::size_t>(shape.count) * shape.width;
  Bins bins{.slot_tokens = std::vector<std::int32_t>(slots),
            .slot_rows = std::vector(slots, Bins::kPadding),
            .token_slots = std::vector<std::int32_t>(batch.tokens.size()),
            .past_keys = std::vector<std::int32_t>(std::ptrdiff_t{shape.count} * shape.past),
            .slot_pasts = std::vector<std::int32_t>(shape.past > 0 ? slots : 0)};
  const std::vector<const schedule::Prefix*> prefixes = PrefixesRead(batch);
  std::vector<int> first_keys = {0};
  for (const auto* prefix : prefixes) first_keys.push_back(first_keys.back() + prefix->tokens);

  PlaceRows(batch, prefixes, shape.width, [&](int row, int slot, int prefix) {
    const int past = batch.past(row).tokens;
    if (past > 0 && slot % shape.width == 0) {
      const auto keys = bins.past_keys.begin() + std::ptrdiff_t{slot / shape.width} * shape.past;
      std::iota(keys, keys + std::min(shape.past, prefixes[prefix]->tokens), first_keys[prefix]);
    }
    for (int token = batch.row_starts[row]; token < batch.row_starts[row + 1]; ++token, ++slot) {
      bins.slot_tokens.at(slot) = token;
      bins.slot_rows[slot] = row;
      bins.token_slots[token] = slot;
      if (past > 0) bins.slot_pasts[slot] = past;
    }
  });
  return bins;
}

}  // namespace pith::model

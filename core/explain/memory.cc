#include "core/explain/memory.h"

#include <algorithm>

#include "core/explain/mask.h"

namespace pith::explain {
namespace {

// While a vector grows, it holds its old room and twice that.
constexpr int kGrowth = 3;

std::int64_t BitBytes(int units) { return (units + 63) / 64 * 8; }

}  // namespace

std::int64_t MaskBytes(int units) { return std::int64_t{sizeof(Mask)} + BitBytes(units) + 16; }

std::int64_t TableBytes(int units, std::int64_t masks) {
  return (masks + 2) * kGrowth * (BitBytes(units) + 8);
}

std::int64_t RoundBytes(int units, int labels, std::int64_t masks) {
  constexpr int kCopies = 6;
  return (masks + 1) * kCopies * (MaskBytes(units) + 2 * labels + 32);
}

std::int64_t ProbeBytes(int units, int labels, std::int64_t probes) {
  return RoundBytes(units, labels, probes) + probes * 8 * units;
}

std::int64_t SearchBytes(const Problem& problem) {
  const std::int64_t metrics = std::ssize(problem.metrics);
  const std::int64_t cells = std::max(problem.cells(), metrics);
  const std::int64_t masks = metrics * problem.masks_per_metric();
  const std::int64_t scores = masks * kGrowth * 16;
  const std::int64_t results = cells * 10 * MaskBytes(problem.units) + metrics * 48 * problem.units;
  // A point for each cell and round. A round has a mask for each level, or at least this many.
  constexpr int kNarrowest = 8;
  const std::int64_t rounds =
      problem.masks_per_metric() / std::clamp(problem.levels(), 1, kNarrowest);
  const std::int64_t traces = problem.trace ? cells * rounds * kGrowth * 32 : 0;
  constexpr int kFixed = 16 << 10;
  return kFixed + TableBytes(problem.units, masks) + scores + results + traces;
}

}  // namespace pith::explain

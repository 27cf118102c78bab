// The sets that a search for a small set opens with, taken from a ranking of the units.
#pragma once

#include <span>
#include <vector>

#include "core/explain/mask.h"

namespace pith::explain {

// The top `least` units, then twice as many, and so on up to `most`.
std::vector<Mask> TopUnits(std::span<const double> importances, int least, int most);

// The top 1, 2, 4... sentences, while they have at most `most` units and are not all. `sentences`
// has each unit's, numbered upwards from 0.
std::vector<Mask> TopSentences(std::span<const double> importances, std::span<const int> sentences,
                               int most);

}  // namespace pith::explain

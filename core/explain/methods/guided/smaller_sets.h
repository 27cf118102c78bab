#pragma once

#include "core/explain/methods/guided/guide.h"

namespace pith::explain {

// SmallerSets() wishes for no more sizes than this, for any input that a model can read.
inline constexpr int kMostSmallerSizes = 50;

// What a search for a small set wishes for: sizes below `limit`, each worth the units that it
// saves. A set's merit must be at least zero exactly if it does the job. `found` says whether a
// set of size `limit` that is worth showing already does.
Guide::Goal SmallerSets(int limit, bool found);

}  // namespace pith::explain

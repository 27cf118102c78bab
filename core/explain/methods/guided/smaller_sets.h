#pragma once

#include "core/explain/methods/guided/guide.h"

namespace pith::explain {

// What a search for a small set wishes for: sizes below `limit`, each worth the units that it
// saves. A set's merit must be at least zero exactly if it does the job. `found` says whether a
// set of size `limit` that is worth showing already does.
Guide::Goal SmallerSets(int limit, bool found);

}  // namespace pith::explain

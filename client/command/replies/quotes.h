// Sets of units, as phrases of the caller's text.
#pragma once

#include <vector>

#include "client/command/replies/sentence.h"
#include "pith/v1/common.pb.h"

namespace pith::cli {

// The phrases that `units` make, in reading order and without their `text`. Units join if only
// white space lies between them, unless they are sentences.
std::vector<v1::Span> JoinNeighbours(const v1::Input& input, std::vector<v1::Span> units,
                                     v1::Unit kind);

// `"thin" and "so charming"`, each on one line. Where both texts of a pair can be masked, it says
// which one they are from. Unless `full`, a long phrase loses its middle and a long list its end.
Sentence QuotePhrases(const v1::Input& input, const std::vector<v1::Span>& phrases, bool full);

}  // namespace pith::cli

#pragma once

#include <vector>

#include "client/command/pages/markup.h"
#include "pith/v1/common.pb.h"

namespace pith::html {

struct Mark {
  v1::Span span;
  // Those of its <mark> element.
  Attributes attributes;
};

// The part of `input` that the model read, each segment a block with a direction of its own. Marks
// must be in reading order; whatever overlaps an earlier one or lies outside the text is ignored.
Markup MarkedText(const v1::Input& input, const v1::Truncation& truncation,
                  const std::vector<Mark>& marks);

}  // namespace pith::html

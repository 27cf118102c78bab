#pragma once

#include <string>
#include <utility>
#include <vector>

#include "client/command/terminal/style.h"
#include "pith/v1/common.pb.h"

namespace pith::cli {

// The code points that the model read of a segment with `length` of them: the first, and one past
// the last.
std::pair<int, int> PartRead(const v1::Truncation& truncation, int segment, int length);

// The part of `input` that the model read, printable, with `spans` in `ink` or in [brackets]. In a
// long text, stretches far from every span become "…". The result starts at column `indent`, and so
// do its wrapped lines.
std::string Highlight(const v1::Input& input, const v1::Truncation& truncation,
                      const std::vector<v1::Span>& spans, Ink ink, int indent, const Style& style);

// The start of `input`, printable, in about `columns` columns.
std::string Excerpt(const v1::Input& input, int columns);

}  // namespace pith::cli

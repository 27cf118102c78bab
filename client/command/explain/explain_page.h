#pragma once

#include "client/command/pages/markup.h"
#include "pith/v1/explain.pb.h"

namespace pith::html {

// One input's part of the page of `pith explain --html`: its text, then a table for each metric.
Markup ExplainSection(const v1::Input& input, const v1::ExplainResponse& response);

}  // namespace pith::html

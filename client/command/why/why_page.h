// The parts of the page of `pith why --html`.
#pragma once

#include "client/command/pages/markup.h"
#include "pith/v1/explain.pb.h"

namespace pith::html {

// What the marks in every section mean.
Markup WhyKey();

Markup WhySection(const v1::Input& input, const v1::WhyResponse& response);

}  // namespace pith::html

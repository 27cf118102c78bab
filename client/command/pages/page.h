#pragma once

#include <string>

#include "client/command/pages/markup.h"

namespace pith::html {

// A whole document that runs and fetches nothing, in the reader's light or dark scheme.
std::string Page(const std::string& title, const Markup& body);

}  // namespace pith::html

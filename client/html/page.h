#pragma once

#include <string>

#include "client/html/markup.h"

namespace pith::html {

// A whole document that runs and fetches nothing, in the reader's light or dark scheme.
std::string Page(const std::string& title, const Markup& body);

}  // namespace pith::html

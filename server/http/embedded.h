// Files that the build puts into the program: cmake/Embed.cmake.
#pragma once

#include <string_view>

namespace pith::server::embedded {

extern const std::string_view index_html;
extern const std::string_view style_css;
extern const std::string_view app_js;
extern const std::string_view answer_js;
extern const std::string_view api_js;
// The API's descriptors, with their comments.
extern const std::string_view api_binpb;

}  // namespace pith::server::embedded

#pragma once

#include <string>

namespace pith::server {

// An OpenAPI 3.1 document, made from the routes and the .proto files with their comments.
std::string DescribeHttpApi();

}  // namespace pith::server

#pragma once

#include <string>

namespace pith::server {

// Their contents, as PEM.
struct TlsFiles {
  std::string chain;
  std::string key;
  std::string client_authorities;  // Empty without mutual TLS.
};

}  // namespace pith::server

#pragma once

#include <memory>
#include <string>

#include "server/http/asio.h"
#include "server/rpc/tls_files.h"

namespace pith::server {

// With the rules of the gRPC port. Throws if OpenSSL refuses the files.
std::shared_ptr<asio::ssl::context> MakeTlsContext(const TlsFiles& files);

// As gRPC names a caller: by its certificate's first other name, or else its common name. Empty if
// it has neither.
std::string CertifiedName(const SSL* connection);

}  // namespace pith::server

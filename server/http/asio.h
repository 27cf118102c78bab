// Boost's slow headers, for the few files that touch sockets.
#pragma once

// Asio 1.74 uses std::exchange without including it.
#include <utility>
// It must come after that.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

namespace pith::server {

namespace asio = boost::asio;
using AsioError = boost::system::error_code;
using Tcp = asio::ip::tcp;

}  // namespace pith::server

#include "server/app/owner.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <thread>

#include "core/base/error.h"

namespace pith::server {

void StopWithOwner(void (*stop)()) {
  std::thread([stop] {
    char ignored = 0;
    ssize_t got = 0;
    do {
      got = read(STDIN_FILENO, &ignored, 1);
    } while (got > 0 || (got < 0 && errno == EINTR));
    stop();
  }).detach();
}

void ReportToOwner(const absl::Status& failure) {
  constexpr std::size_t kMaxBytes = 4000;
  const std::string message = Printable(std::string(failure.message()), kMaxBytes);
  std::puts(Cat("failed ", failure.raw_code(), " ", ReasonOf(failure), " ", message).c_str());
}

}  // namespace pith::server

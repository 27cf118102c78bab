#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace pith::cli {

// While it lives, the first Ctrl-C fires token() instead of ending the process. One at a time.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  struct sigaction previous_ = {};
  // Fires the token, whose callbacks are not safe to run in a signal handler.
  std::thread relay_;
};

}  // namespace pith::cli

#include "client/command/terminal/interrupt.h"

#include <semaphore.h>

namespace pith::cli {
namespace {

sem_t interrupted;

}  // namespace

Interrupt::Interrupt() {
  sem_init(&interrupted, 0, 0);
  relay_ = std::thread([this] {
    while (sem_wait(&interrupted) != 0) {
    }
    stop_.request_stop();
  });
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { sem_post(&interrupted); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &previous_);
}

Interrupt::~Interrupt() {
  sigaction(SIGINT, &previous_, nullptr);
  sem_post(&interrupted);
  relay_.join();
}

}  // namespace pith::cli

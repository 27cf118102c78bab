#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace pith {

// A thread that runs `work` after each `interval`, until it is destroyed. `work` must not throw.
template <typename Work>
std::jthread RunPeriodically(std::chrono::duration<double> interval, Work work) {
  return std::jthread([interval, work = std::move(work)](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) work();
  });
}

}  // namespace pith

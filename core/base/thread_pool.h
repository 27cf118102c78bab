#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/functional/any_invocable.h>

namespace pith {

// Runs tasks on a fixed set of threads, starting them in the order given. The queue is unbounded,
// so callers bound what they add. Tasks must not throw. The destructor runs every queued task
// first. Thread-safe.
class ThreadPool {
 public:
  using Task = absl::AnyInvocable<void() &&>;

  explicit ThreadPool(int threads);

  void Run(Task task);

  // Waits for `work` to run, and returns or throws what it does. Not for the pool's own threads.
  template <typename Work>
  std::invoke_result_t<Work> Await(Work work) {
    std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
    auto result = task.get_future();
    Run(std::move(task));
    return result.get();
  }

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<Task> tasks_;
  std::vector<std::jthread> threads_;  // Last, so that they end before the rest is destroyed.
};

}  // namespace pith

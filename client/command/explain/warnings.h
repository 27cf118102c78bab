#pragma once

#include <map>
#include <mutex>
#include <string>

#include "client/command/terminal/console.h"
#include "pith/v1/common.pb.h"

namespace pith::cli {

// Gathers the warnings of a run's replies, to show each kind once. Thread-safe.
class Warnings {
 public:
  void Add(const v1::Warning& warning) {
    const std::lock_guard lock(mutex_);
    messages_.emplace(warning.reason(), warning.message());
  }

  void Show(Console& console) {
    const std::lock_guard lock(mutex_);
    for (const auto& [reason, message] : messages_) console.Note(message);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> messages_;
};

}  // namespace pith::cli

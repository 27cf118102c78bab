#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace pith::cli {

// Gathers what holds for a whole run, to say each thing once. Thread-safe.
class Notes {
 public:
  // Keeps the first message for each `topic`.
  void Add(const std::string& topic, const std::string& message) {
    const std::lock_guard lock(mutex_);
    messages_.emplace(topic, message);
  }

  std::vector<std::string> Messages() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> messages;
    messages.reserve(messages_.size());
    for (const auto& [topic, message] : messages_) messages.push_back(message);
    return messages;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> messages_;
};

}  // namespace pith::cli

#pragma once

#include <cstdint>
#include <fstream>
#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "client/command/audit/cases/case.h"

namespace pith::audit {

// An audit's cases, in a file without a name, so that its memory does not grow with them. Add all
// before reading any. Not thread-safe.
class Spool {
 public:
  using Place = std::int64_t;

  // The file is made at `path`, and at once unlinked.
  explicit Spool(std::string path);

  absl::Status Add(const Case& input);
  // Makes what was added readable.
  absl::Status Finish();

  std::int64_t size() const { return size_; }
  Case At(Place place) const;
  // `visit` may call At().
  void ForEach(const std::function<void(Place, const Case&)>& visit) const;

 private:
  absl::Status Check() const;

  std::string path_;
  mutable std::fstream file_;
  std::int64_t size_ = 0;
};

}  // namespace pith::audit

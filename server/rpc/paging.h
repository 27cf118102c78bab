// Pages of a list that is ordered by a unique key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace pith::server {

// A token holds the last key returned, so items that come or go between calls shift nothing.
struct Page {
  int size = 0;
  std::string after;  // Empty on the first page.
};

// Counts the items of one page, which ends at its size or at kMaxPageBytes.
class PageRoom {
 public:
  explicit PageRoom(const Page& page) : size_(page.size) {}

  // Returns whether an item of `bytes` fits. The first always does.
  bool Take(std::int64_t bytes);

 private:
  int size_;
  int items_ = 0;
  std::int64_t bytes_ = 0;
};

// `list` names the kind of list, so that another kind's token is refused.
absl::StatusOr<Page> ReadPage(std::string_view list, int page_size, std::string_view page_token);
// Empty if `last_key` is.
std::string MakePageToken(std::string_view list, std::string_view last_key);
absl::Status InvalidPageToken();

}  // namespace pith::server

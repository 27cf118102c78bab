#include "server/rpc/paging.h"

#include <algorithm>

#include <absl/strings/escaping.h>

#include "core/base/error.h"
#include "server/rpc/limits.h"

namespace pith::server {

bool PageRoom::Take(std::int64_t bytes) {
  bytes_ += bytes;
  ++items_;
  return items_ == 1 || (items_ <= size_ && bytes_ <= kMaxPageBytes);
}

absl::StatusOr<Page> ReadPage(std::string_view list, int page_size, std::string_view page_token) {
  constexpr int kDefaultSize = 100;
  constexpr int kMaxSize = 1000;
  if (page_size < 0) {
    return InvalidArgument("INVALID_PAGE",
                           Cat("page_size is ", page_size, ". Set it to 0 or more."));
  }
  Page page{.size = page_size == 0 ? kDefaultSize : std::min(page_size, kMaxSize)};
  if (page_token.empty()) return page;
  const std::string prefix = Cat(list, ":");
  if (!absl::WebSafeBase64Unescape(AbslView(page_token), &page.after) ||
      !page.after.starts_with(prefix)) {
    return InvalidPageToken();
  }
  page.after.erase(0, prefix.size());
  return page;
}

std::string MakePageToken(std::string_view list, std::string_view last_key) {
  return last_key.empty() ? "" : absl::WebSafeBase64Escape(Cat(list, ":", last_key));
}

absl::Status InvalidPageToken() {
  return InvalidArgument("INVALID_PAGE",
                         "page_token did not come from this list. Pass the previous page's "
                         "next_page_token, or nothing for the first page.");
}

}  // namespace pith::server

#include "core/hub/hub_id.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "core/base/error.h"

namespace pith::hub {
namespace {

constexpr std::string_view kDefaultRevision = "main";
constexpr std::size_t kMaxNameBytes = 96;
constexpr std::size_t kMaxRevisionBytes = 200;

// "--" is ruled out because it stands for the slash in the cache's folder names.
bool IsName(const std::string& name) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && name.size() <= kMaxNameBytes && is_word(name.front()) &&
         is_word(name.back()) && !absl::StrContains(name, "--") && !absl::StrContains(name, "..") &&
         std::ranges::all_of(name, [&](char c) { return is_word(c) || c == '-' || c == '.'; });
}

bool IsRevisionPart(const std::string& part) {
  return !part.empty() && part.front() != '.' && std::ranges::none_of(part, [](char c) {
    return absl::ascii_iscntrl(c) || c == ' ' || c == '\\';
  });
}

}  // namespace

absl::StatusOr<HubId> HubId::Parse(std::string_view text) {
  const std::size_t at = text.find('@');
  HubId id = {.repo = std::string(text.substr(0, at)),
              .revision = std::string(at == std::string_view::npos ? kDefaultRevision
                                                                   : text.substr(at + 1))};

  const std::vector<std::string> names = absl::StrSplit(id.repo, '/');
  if (names.size() > 2 || !std::ranges::all_of(names, IsName)) {
    return InvalidArgument("MODEL_SOURCE_INVALID",
                           Cat(Quote(text),
                               " is neither a folder nor a Hub id. Give the path of a "
                               "model's folder, or an id such as org/name."));
  }
  const std::vector<std::string> parts = absl::StrSplit(id.revision, '/');
  if (id.revision.size() > kMaxRevisionBytes || !std::ranges::all_of(parts, IsRevisionPart)) {
    return InvalidArgument("MODEL_SOURCE_INVALID", Cat(Quote(id.revision),
                                                       " is not a revision. After the @, give a "
                                                       "branch, a tag or a commit."));
  }
  return id;
}

std::string HubId::ToString() const {
  return revision == kDefaultRevision ? repo : Cat(repo, "@", revision);
}

}  // namespace pith::hub

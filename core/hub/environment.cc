#include "core/hub/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace pith::hub {
namespace {

// The first of `names` that is set.
std::string Variable(std::initializer_list<const char*> names, std::string_view fallback = "") {
  for (const char* name : names) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::string(fallback);
}

bool IsOn(std::initializer_list<const char*> names) {
  const std::string value = absl::AsciiStrToUpper(Variable(names));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

absl::StatusOr<absl::Duration> Timeout(const char* name) {
  const std::string text = Variable({name}, "10");
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || !(seconds > 0)) {
    return InvalidArgument("HUB_SETTING_INVALID", Cat(name, " is ", Quote(text),
                                                      ". Set it to a number of seconds above 0."));
  }
  // People write huge numbers to mean "never", and libcurl counts milliseconds in an int.
  return std::clamp(absl::Seconds(seconds), absl::Milliseconds(1), absl::Hours(24));
}

std::string HomeFolder() {
  if (std::string home = Variable({"HOME"}); !home.empty()) return home;
  passwd entry = {};
  passwd* found = nullptr;
  std::array<char, 16384> strings = {};
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

// Public models need no token, so one that cannot be used is worth a warning but not a failure.
std::string Token(const std::filesystem::path& token_file) {
  if (IsOn({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return "";
  std::string token = Variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  std::string origin = "HF_TOKEN";
  if (token.empty() && IsFile(token_file)) {
    constexpr std::size_t kMaxTokenBytes = 16384;
    absl::StatusOr<std::string> contents = ReadFile(token_file, kMaxTokenBytes);
    if (!contents.ok()) {
      Log(Severity::kWarning, Cat("Using the Hub without a token. ", contents.status().message()));
      return "";
    }
    token = *std::move(contents);
    origin = Quote(token_file.string());
  }
  token = std::string(WithoutByteOrderMark(token));
  absl::StripAsciiWhitespace(&token);
  if (!std::ranges::all_of(token, absl::ascii_isgraph)) {
    Log(Severity::kWarning, Cat("Using the Hub without a token, because ", origin,
                                " should hold one word of ASCII and nothing else."));
    return "";
  }
  return token;
}

}  // namespace

absl::StatusOr<HubSettings> ReadHubSettings() {
  HubSettings settings;
  settings.endpoint = Variable({"HF_ENDPOINT"}, "https://huggingface.co");
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (OriginOf(settings.endpoint).empty()) {
    // The value is not shown, as it may hold a password.
    return InvalidArgument("HUB_SETTING_INVALID",
                           "HF_ENDPOINT is not a web address. Set it to one that starts with "
                           "https:// or http://, or unset it.");
  }

  const std::string home =
      Variable({"HF_HOME"}, Cat(Variable({"XDG_CACHE_HOME"}, "~/.cache"), "/huggingface"));
  const std::filesystem::path cache =
      ExpandHome(Variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, Cat(home, "/hub")));
  if (*cache.begin() == "~") {
    return InvalidArgument("HUB_SETTING_INVALID",
                           "This user has no home folder for the Hub's cache. Set HF_HOME.");
  }
  std::error_code error;
  settings.cache = std::filesystem::absolute(cache, error);
  if (error) return Unreadable(cache, error);

  settings.token = Token(ExpandHome(Variable({"HF_TOKEN_PATH"}, Cat(home, "/token"))));
  settings.offline = IsOn({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  PITH_ASSIGN_OR_RETURN(settings.metadata_timeout, Timeout("HF_HUB_ETAG_TIMEOUT"));
  PITH_ASSIGN_OR_RETURN(settings.download_timeout, Timeout("HF_HUB_DOWNLOAD_TIMEOUT"));
  settings.certificates = {
      .file = Variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
      .folder = Variable({"SSL_CERT_DIR"})};
  return settings;
}

std::filesystem::path ExpandHome(std::string_view path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const std::string home = HomeFolder();
  return home.empty() ? std::string(path) : Cat(home, path.substr(1));
}

}  // namespace pith::hub

#include "core/hub/hub_client.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/checkpoint/weights_form.h"
#include "core/hub/digest.h"
#include "core/hub/model_files.h"
#include "core/hub/pause.h"

namespace pith::hub {
namespace {

constexpr int kMaxRedirects = 10;
constexpr int kMaxRetries = 4;
constexpr absl::Duration kFirstPause = absl::Milliseconds(250);
constexpr absl::Duration kMaxPause = absl::Minutes(10);  // The Hub's limits last five.
constexpr absl::Duration kShortTimeout = absl::Seconds(3);

// The reason of the only error that is worth a retry.
constexpr std::string_view kUnreachable = "HUB_UNREACHABLE";
constexpr std::string_view kRetryAfter = "retry_after_seconds";

// Only a URL's origin is ever shown, as the rest may hold a password or a signature.
absl::Status Unreachable(const std::string& url, std::string_view cause, int retry_after = 0) {
  return Error(absl::StatusCode::kUnavailable, kUnreachable,
               Cat("A request to ", OriginOf(url), " failed: ", cause,
                   ". Check the network, HF_ENDPOINT and any proxy variables, or try again later."),
               {{kRetryAfter, retry_after}});
}

absl::Status BadReply(const std::string& url, std::string_view cause) {
  return Error(absl::StatusCode::kUnavailable, "HUB_BAD_REPLY",
               Cat(OriginOf(url), " does not answer as the Hub does: ", cause,
                   ". Check HF_ENDPOINT, and any proxy or sign-in page in between."));
}

// The seconds that a busy server asks for, or 0. The Hub's `RateLimit: "api";r=0;t=55` means that
// no request remains for 55 seconds, rounded down.
int SecondsAsked(const HttpResponse& response) {
  int seconds = 0;
  if (absl::SimpleAtoi(response.Header("retry-after"), &seconds)) return seconds;
  if (response.status != 429) return 0;
  int longest = 0;
  for (const absl::string_view limit : absl::StrSplit(response.Header("ratelimit"), ',')) {
    std::map<std::string, std::string> values;
    for (const absl::string_view part : absl::StrSplit(limit, ';')) {
      values.insert(std::pair<std::string, std::string>(
          absl::StrSplit(absl::StripAsciiWhitespace(part), '=')));
    }
    if (values["r"] == "0" && absl::SimpleAtoi(values["t"], &seconds)) {
      longest = std::max(longest, std::min(seconds, 1 << 30) + 1);
    }
  }
  return longest;
}

absl::Status RateLimited(const std::string& url, int seconds, bool has_token) {
  return Error(absl::StatusCode::kUnavailable, kUnreachable,
               Cat(OriginOf(url), " is limiting the rate of requests (HTTP 429)",
                   seconds > 0 ? Cat(", and asks for a wait of ", seconds, " s") : "",
                   has_token ? ". Try again later."
                             : ". Try again later, or set HF_TOKEN for a higher limit."),
               {{kRetryAfter, seconds}});
}

// Paces the retries of one operation.
class Backoff {
 public:
  Backoff(int max_retries, const Interruption& interruption)
      : max_retries_(max_retries), interruption_(interruption) {}

  // Pauses and returns OK if another attempt should follow one that failed with `status`. Otherwise
  // returns the error to end with.
  absl::Status AwaitRetry(const absl::Status& status) {
    if (ReasonOf(status) != kUnreachable || retries_ == max_retries_) return status;
    absl::Duration pause = kFirstPause * (1 << retries_++);
    if (int asked = 0; absl::SimpleAtoi(ValuesOf(status)[std::string(kRetryAfter)], &asked)) {
      pause = std::max(absl::Seconds(asked), pause);
    }
    if (pause > kMaxPause) return status;
    Log(Severity::kWarning,
        Cat("Retrying in ", absl::FormatDuration(pause), ". ", status.message()));
    return Pause(pause, interruption_);
  }

  void Reset() { retries_ = 0; }

 private:
  int max_retries_;
  const Interruption& interruption_;
  int retries_ = 0;
};

bool IsBusy(const HttpResponse& response) {
  return response.status == 408 || response.status == 429 || response.status >= 500;
}

// The Hub's redirect for a large file has its metadata, so a HEAD need not follow it.
bool DescribesLinkedFile(const HttpResponse& response) {
  return !response.redirect.empty() && response.headers.contains("x-linked-etag") &&
         response.headers.contains("x-linked-size");
}

// Without an error code, it may be the whole model that is missing.
bool SaysNoSuchFile(const HttpResponse& response, const std::string& hub_origin) {
  const std::string code = response.Header("x-error-code");
  return code == "EntryNotFound" ||
         (code.empty() && response.status == 404 && OriginOf(response.url) == hub_origin);
}

std::string EtagOf(const HttpResponse& response) {
  const std::string header =
      response.Header(response.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
  return std::string(
      absl::StripSuffix(absl::StripPrefix(absl::StripPrefix(header, "W/"), "\""), "\""));
}

// Where in the file a response's body starts. A server may ignore Range and send it all.
std::optional<std::uint64_t> BodyStart(const HttpResponse& response) {
  if (response.status != 206) return 0;
  const std::string header = response.Header("content-range");
  const absl::string_view range = absl::StripPrefix(header, "bytes ");
  std::uint64_t start = 0;
  if (!absl::SimpleAtoi(range.substr(0, range.find('-')), &start)) return std::nullopt;
  return start;
}

}  // namespace

HubClient::HubClient(HubSettings settings, HubId id, Retries retries)
    : settings_(std::move(settings)),
      id_(std::move(id)),
      retries_(retries),
      origin_(OriginOf(settings_.endpoint)),
      http_(settings_.certificates) {}

absl::StatusOr<RemoteFile> HubClient::Resolve() {
  PITH_ASSIGN_OR_RETURN(const HttpResponse response, Head(id_.revision, kConfigFile));
  if (SaysNoSuchFile(response, origin_)) {
    PITH_ASSIGN_OR_RETURN(const HttpResponse adapter,
                          Head(id_.revision, checkpoint::kAdapterConfigFile));
    if (!SaysNoSuchFile(adapter, origin_)) {
      return Describe(adapter, id_.revision, checkpoint::kAdapterConfigFile);
    }
  }
  if (response.Header("x-error-code") == "EntryNotFound") return MissingConfig(id_.ToString());
  return Describe(response, id_.revision, kConfigFile);
}

absl::StatusOr<std::optional<RemoteFile>> HubClient::Find(std::string_view commit,
                                                          std::string_view name) {
  PITH_ASSIGN_OR_RETURN(const HttpResponse response, Head(commit, name));
  if (SaysNoSuchFile(response, origin_)) return std::nullopt;
  return Describe(response, commit, name);
}

absl::Status HubClient::Download(const RemoteFile& file, std::uint64_t offset, Sink sink) {
  // Every attempt starts at the Hub, because the address that it redirects to expires.
  const auto attempt = [&]() -> absl::Status {
    std::optional<std::uint64_t> position;
    const auto receive = [&](const HttpResponse& response, std::string_view piece) {
      if (!position) position = BodyStart(response);
      if (!position || *position > offset) {
        return BadReply(response.url, Cat("it sent the wrong part of ", file.name));
      }
      const std::uint64_t repeated = std::min<std::uint64_t>(offset - *position, piece.size());
      *position += piece.size();
      if (*position > file.bytes) {
        return BadReply(response.url, Cat("it sent more of ", file.name, " than it announced"));
      }
      offset += piece.size() - repeated;
      return sink(piece.substr(repeated));
    };
    HttpRequest request = {.url = Url(file.commit, file.name),
                           .timeout = settings_.download_timeout,
                           .receiver = receive};
    if (offset > 0) request.headers.push_back(Cat("Range: bytes=", offset, "-"));
    PITH_ASSIGN_OR_RETURN(const HttpResponse response, Follow(std::move(request)));
    if (!response.ok()) return Refusal(response);
    if (offset < file.bytes) return Unreachable(response.url, Cat(file.name, " ended early"));
    return absl::OkStatus();
  };

  Backoff backoff(kMaxRetries, settings_.interruption);
  while (offset < file.bytes) {
    const std::uint64_t start = offset;
    const absl::Status status = attempt();
    if (offset > start) backoff.Reset();
    if (!status.ok()) PITH_RETURN_IF_ERROR(backoff.AwaitRetry(status));
  }
  return absl::OkStatus();
}

std::string HubClient::Url(std::string_view revision, std::string_view name) const {
  return Cat(settings_.endpoint, "/", id_.repo, "/resolve/", EscapeSegment(revision), "/",
             EscapeSegment(name));
}

absl::StatusOr<HttpResponse> HubClient::Head(std::string_view revision, std::string_view name) {
  const bool one_try = retries_ == Retries::kOneShortTry;
  const absl::Duration timeout =
      one_try ? std::min(settings_.metadata_timeout, kShortTimeout) : settings_.metadata_timeout;
  Backoff backoff(one_try ? 0 : kMaxRetries, settings_.interruption);
  while (true) {
    absl::StatusOr<HttpResponse> response =
        Follow({.url = Url(revision, name), .timeout = timeout});
    if (response.ok()) return response;
    PITH_RETURN_IF_ERROR(backoff.AwaitRetry(response.status()));
  }
}

// The response at the end of the redirects, with what the Hub said about the file along the way.
absl::StatusOr<HttpResponse> HubClient::Follow(HttpRequest request) {
  std::map<std::string, std::string> said;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    PITH_ASSIGN_OR_RETURN(HttpResponse response, SendOnce(request));
    for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
      if (response.headers.contains(name)) said.emplace(name, response.Header(name));
      if (said.contains(name)) response.headers[name] = said[name];
    }
    if (response.redirect.empty() || (!request.receiver && DescribesLinkedFile(response))) {
      return response;
    }
    const std::string next = OriginOf(response.redirect);
    if (next.empty() ||
        (OriginOf(request.url).starts_with("https:") && next.starts_with("http:"))) {
      return BadReply(request.url, "it redirects to an address that is not safe to follow");
    }
    request.url = response.redirect;
  }
  return BadReply(request.url, Cat("it redirects more than ", kMaxRedirects, " times"));
}

absl::StatusOr<HttpResponse> HubClient::SendOnce(HttpRequest request) {
  request.headers.insert(request.headers.end(), {"User-Agent: pith", "Accept-Encoding: identity"});
  if (!settings_.token.empty() && OriginOf(request.url) == origin_) {
    request.headers.push_back(Cat("Authorization: Bearer ", settings_.token));
  }
  request.interruption = settings_.interruption;
  absl::StatusOr<HttpResponse> response = http_.Send(request);
  if (response.ok()) {
    if (!IsBusy(*response)) return response;
    const int seconds = SecondsAsked(*response);
    if (response->status == 429) return RateLimited(request.url, seconds, !settings_.token.empty());
    return Unreachable(request.url, Cat("it answered HTTP ", response->status), seconds);
  }
  const absl::Status& status = response.status();
  if (!ReasonOf(status).empty() || absl::IsCancelled(status)) return status;  // Not the network's.
  if (absl::IsUnauthenticated(status)) {
    return Error(absl::StatusCode::kUnavailable, "HUB_CERTIFICATE_UNTRUSTED",
                 Cat("Cannot verify ", OriginOf(request.url), ": ", status.message(),
                     ". Install ca-certificates, or set SSL_CERT_FILE to a bundle that holds your "
                     "network's certificate authority."));
  }
  return Unreachable(request.url, std::string(status.message()));
}

absl::StatusOr<RemoteFile> HubClient::Describe(const HttpResponse& response,
                                               std::string_view revision,
                                               std::string_view name) const {
  if (!response.ok() && !DescribesLinkedFile(response)) return Refusal(response);
  RemoteFile file = {.name = std::string(name),
                     .commit = response.Header("x-repo-commit"),
                     .etag = EtagOf(response)};
  if (IsGitId(revision)) {
    if (file.commit.empty()) file.commit = revision;
    if (file.commit != revision) {
      return BadReply(response.url,
                      Cat("it offers ", name, " from another commit than ", revision));
    }
  }
  if (!IsGitId(file.commit)) {
    return BadReply(response.url, Cat("it gives no valid commit for ", name));
  }
  if (!IsGitId(file.etag) && !IsSha256(file.etag)) {
    return BadReply(response.url, Cat("it gives no valid checksum for ", name));
  }
  const bool is_linked = response.headers.contains("x-linked-size");
  if (!absl::SimpleAtoi(response.Header(is_linked ? "x-linked-size" : "content-length"),
                        &file.bytes)) {
    return BadReply(response.url, Cat("it gives no valid size for ", name));
  }
  return file;
}

absl::Status HubClient::Refusal(const HttpResponse& response) const {
  const std::string code = response.Header("x-error-code");
  const std::string answer = Cat("it answered HTTP ", response.status);
  if (code.empty() && OriginOf(response.url) != origin_) return Unreachable(response.url, answer);

  const std::string model = Quote(id_.repo);
  const std::string page = Cat(origin_, "/", id_.repo);
  const std::string_view use_token =
      settings_.token.empty() ? "set HF_TOKEN to a token that may read it."
                              : "check that the token in HF_TOKEN or the token file may read it.";
  if (code == "RevisionNotFound") {
    return Error(absl::StatusCode::kNotFound, "HUB_REVISION_NOT_FOUND",
                 Cat(model, " has no revision ", Quote(id_.revision),
                     ". Choose a branch, tag or commit that ", page, " lists."));
  }
  if (code == "GatedRepo") {
    return Error(absl::StatusCode::kPermissionDenied, "HUB_MODEL_GATED",
                 Cat(model, " is gated. Ask for access at ", page, ", then ", use_token));
  }
  if (code == "RepoNotFound" || response.status == 404) {
    return Error(absl::StatusCode::kNotFound, "HUB_MODEL_NOT_FOUND",
                 Cat(Quote(id_.ToString()), " is neither a folder here nor a model at ", origin_,
                     ". Check the spelling. If the model is private, ", use_token));
  }
  if (response.status == 401 || response.status == 403) {
    const bool forbidden = response.status == 403;
    return Error(
        forbidden ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kUnauthenticated,
        forbidden ? "HUB_FORBIDDEN" : "HUB_UNAUTHORIZED",
        Cat(origin_, " refused access to ", model, " (HTTP ", response.status,
            "). Check the spelling. If the model is private or gated, ", use_token));
  }
  return BadReply(response.url, answer);
}

}  // namespace pith::hub

#include "client/command/audit/cases/answer_log.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/command/evaluate/study/digest.h"
#include "client/command/evaluate/study/folder.h"

namespace pith::audit {
namespace {

constexpr int kAnswerLogVersion = 1;

std::string Dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

// Binds an answer to its key, and shows a line that is still JSON to be damaged.
std::string CheckOf(const std::string& key, const nlohmann::json& answer) {
  return evaluate::Digest().Add(key).Add(Dump(answer)).Hex();
}

// After a power cut, the rest of a line may be zero bytes.
bool BeginsLikeAnswer(std::string_view line) {
  constexpr std::string_view kStart = R"({"answer":{"decisions":)";
  return kStart.starts_with(line.substr(0, std::min(line.find('\0'), kStart.size())));
}

bool IsFromLaterRelease(const std::string& line) {
  const auto json = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
  const auto version = json.find("format_version");
  return version != json.end() && version->is_number() && *version > kAnswerLogVersion;
}

}  // namespace

std::string Answer::Format(const std::string& key) const {
  const nlohmann::json answer = {{"decisions", decisions}, {"fault", fault}};
  return Dump(
      {{"format_version", kAnswerLogVersion}, {"answer", answer}, {"check", CheckOf(key, answer)}});
}

std::optional<Answer> Answer::Parse(const std::string& line, const std::string& key) try {
  const auto json = nlohmann::json::parse(line);
  const nlohmann::json& answer = json.at("answer");
  if (json.at("check") != CheckOf(key, answer)) return std::nullopt;
  return Answer{answer.at("decisions").get<std::vector<Decision>>(),
                answer.at("fault").get<std::string>()};
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

AnswerLog::AnswerLog(std::string path)
    : path_(std::move(path)), earlier_(path_, std::ios::binary) {}

absl::StatusOr<std::optional<Answer>> AnswerLog::Peek(const std::string& key) {
  std::string line;
  peeked_bytes_ = 0;
  if (!std::getline(earlier_, line)) return std::nullopt;
  if (IsFromLaterRelease(line)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "A later release wrote \"", path_, "\". Upgrade pith, or choose another --output."));
  }
  if (kept_bytes_ == 0 && (line.empty() || !BeginsLikeAnswer(line))) {
    return absl::FailedPreconditionError(absl::StrCat(
        "\"", path_, "\" is not from pith audit. Move it away, or choose another --output."));
  }
  if (earlier_.eof()) return std::nullopt;
  peeked_bytes_ = std::ssize(line) + 1;
  return Answer::Parse(line, key);
}

absl::Status AnswerLog::Append(const std::string& line) {
  if (!later_.is_open()) {
    later_.open(path_, std::ios::app | std::ios::binary);
    if (!later_ || truncate(path_.c_str(), kept_bytes_) != 0) return evaluate::Unwritable(path_);
  }
  later_ << line << '\n' << std::flush;
  return later_ ? absl::OkStatus() : evaluate::Unwritable(path_);
}

}  // namespace pith::audit

#include "client/command/evaluate/study/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/command/evaluate/study/digest.h"
#include "core/base/error.h"

namespace pith::evaluate {
namespace {

using JournalJson = nlohmann::ordered_json;

constexpr int kJournalVersion = 1;

struct JournalLine {
  int version = kJournalVersion;
  std::string key;
  absl::StatusOr<std::string> outcome;
};

std::string CheckOf(const std::string& key, const std::string& reply) {
  return Digest().Add(key).Add(reply).Hex();
}

std::string FormatLine(const std::string& key, const std::string& call,
                       const absl::StatusOr<std::string>& outcome) {
  JournalJson line = {{"format_version", kJournalVersion}, {"key", key}, {"call", call}};
  if (outcome.ok()) {
    line["reply"] = absl::Base64Escape(*outcome);
    line["check"] = CheckOf(key, *outcome);
  } else {
    line["error"] = {{"code", outcome.status().raw_code()},
                     {"reason", ReasonOf(outcome.status())},
                     {"message", std::string(outcome.status().message())}};
  }
  return line.dump(-1, ' ', true, JournalJson::error_handler_t::replace);
}

// Nothing if the line is damaged. Of a later format, only the version is read.
std::optional<JournalLine> ParseLine(const std::string& text) try {
  const JournalJson json = JournalJson::parse(text);
  JournalLine line;
  line.version = json.at("format_version").get<int>();
  if (line.version > kJournalVersion) return line;
  line.key = json.at("key").get<std::string>();
  if (json.contains("error")) {
    const JournalJson& error = json.at("error");
    const auto code = static_cast<absl::StatusCode>(error.at("code").get<int>());
    if (code == absl::StatusCode::kOk) return std::nullopt;
    line.outcome =
        Error(code, error.at("reason").get<std::string>(), error.at("message").get<std::string>());
    return line;
  }
  std::string reply;
  if (!absl::Base64Unescape(json.at("reply").get<std::string>(), &reply) ||
      json.at("check") != CheckOf(line.key, reply)) {
    return std::nullopt;
  }
  line.outcome = std::move(reply);
  return line;
} catch (const JournalJson::exception&) {
  return std::nullopt;
}

// Distinguishes a journal whose first line is incomplete from an unrelated file. After a power cut
// the rest of the line may be zero bytes.
bool BeginsLikeALine(std::string_view text) {
  constexpr std::string_view kStart = R"({"format_version":)";
  return kStart.starts_with(text.substr(0, std::min(text.find('\0'), kStart.size())));
}

}  // namespace

absl::Status Unwritable(const std::string& path) {
  return absl::FailedPreconditionError(
      absl::StrCat("Cannot write \"", path, "\": ", std::generic_category().message(errno),
                   ". Put that right, or choose another --output."));
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return Unwritable(path);
  auto journal = std::make_unique<Journal>(descriptor, path);
  // A file system without locks fails with another error, and is used all the same.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::FailedPreconditionError(absl::StrCat(
        "Another run is using \"", path, "\". Wait for it to end, or choose another --output."));
  }
  PITH_RETURN_IF_ERROR(journal->Load());
  return journal;
}

Journal::Journal(int descriptor, std::string path)
    : descriptor_(descriptor), path_(std::move(path)) {}

Journal::~Journal() { close(descriptor_); }

absl::Status Journal::Load() {
  std::ifstream file(path_, std::ios::binary);
  bool ends_mid_line = false;
  for (std::string text; std::getline(file, text);) {
    const std::optional<JournalLine> line = ParseLine(text);
    if (line && line->version > kJournalVersion) {
      return absl::FailedPreconditionError(absl::StrCat(
          "\"", path_, "\" has format version ", line->version, ", and this release reads ",
          kJournalVersion, ". Upgrade pith, or choose another --output."));
    }
    if (line) {
      locations_[line->key] = {end_, text.size()};
    } else if (file.eof() && (!locations_.empty() || BeginsLikeALine(text))) {
      break;
    } else if (!absl::StripAsciiWhitespace(text).empty()) {
      ++damaged_lines_;
    }
    ends_mid_line = file.eof();
    end_ += text.size() + (ends_mid_line ? 0 : 1);
  }
  if (!file.eof() || (locations_.empty() && damaged_lines_ > 0)) {
    return absl::FailedPreconditionError(
        absl::StrCat("\"", path_,
                     "\" cannot be read as a journal of pith evaluate. Move it away, or choose "
                     "another --output."));
  }
  if (ftruncate(descriptor_, end_) != 0) return Unwritable(path_);
  return ends_mid_line ? Append("\n") : absl::OkStatus();
}

absl::Status Journal::Append(const std::string& bytes) {
  // `end_` moves only past whole lines, so the next line overwrites what a failed write left.
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, end_ + done);
    if (count < 0 && errno != EINTR) return Unwritable(path_);
    if (count > 0) done += count;
  }
  end_ += bytes.size();
  return absl::OkStatus();
}

bool Journal::Contains(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return locations_.contains(key);
}

absl::StatusOr<std::string> Journal::Read(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = locations_.find(key); found != locations_.end()) {
    std::string text(found->second.size, '\0');
    if (pread(descriptor_, text.data(), text.size(), found->second.offset) == std::ssize(text)) {
      std::optional<JournalLine> line = ParseLine(text);
      if (line && line->key == key) return std::move(line->outcome);
    }
  }
  return absl::DataLossError(
      absl::StrCat("\"", path_, "\" was changed during the run. Run the command again."));
}

absl::Status Journal::Add(const std::string& key, const std::string& call,
                          const absl::StatusOr<std::string>& outcome) {
  const std::string line = FormatLine(key, call, outcome);
  const std::lock_guard lock(mutex_);
  const Location location{end_, line.size()};
  PITH_RETURN_IF_ERROR(Append(line + "\n"));
  locations_[key] = location;
  return absl::OkStatus();
}

}  // namespace pith::evaluate

#include "server/store/model_store.h"

#include <algorithm>
#include <cstdint>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"

namespace pith::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCurrentFile = "current";
constexpr std::string_view kLastFile = "last";
// No valid name starts with a dot.
constexpr std::string_view kTrash = ".trash";
constexpr std::string_view kDraft = ".draft";

// 0 unless it is a version in its canonical spelling.
std::int64_t VersionNumber(const std::string& text) {
  std::int64_t number = 0;
  return absl::SimpleAtoi(text, &number) && number > 0 && Cat(number) == text ? number : 0;
}

// Unset if there is no such file.
absl::StatusOr<std::optional<std::string>> ReadVersion(const fs::path& path) {
  PITH_ASSIGN_OR_RETURN(const bool exists, HasFile(path));
  if (!exists) return std::nullopt;
  PITH_ASSIGN_OR_RETURN(std::string line, ReadFile(path, 100));
  absl::StripAsciiWhitespace(&line);
  return line;
}

}  // namespace

void ModelStore::ClearLeftovers() const {
  Discard(root_ / kTrash);
  Discard(Draft());
}

fs::path ModelStore::Draft() const { return root_ / kDraft; }

absl::StatusOr<std::vector<std::string>> ModelStore::NamesEverUsed() const {
  PITH_ASSIGN_OR_RETURN(std::vector<std::string> names, ReadFolder(root_));
  std::erase_if(names, [](const std::string& name) { return !CheckName("The name", name).ok(); });
  return names;
}

absl::StatusOr<std::vector<std::string>> ModelStore::Versions(std::string_view name) const {
  if (!CheckName("The name", name).ok()) return std::vector<std::string>();
  PITH_ASSIGN_OR_RETURN(std::vector<std::string> versions, ListFolder(root_ / name));
  std::erase_if(versions, [](const std::string& version) { return VersionNumber(version) == 0; });
  std::ranges::sort(versions, {}, VersionNumber);
  return versions;
}

absl::StatusOr<fs::path> ModelStore::Folder(std::string_view name, std::string_view version) const {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, Versions(name));
  if (versions.empty()) return NotTrainedHere(name);
  if (std::ranges::count(versions, version) > 0) return root_ / name / version;
  return Error(absl::StatusCode::kNotFound, "MODEL_VERSION_NOT_FOUND",
               Cat("Model ", Quote(name), " has no stored version ", Quote(version),
                   ". Choose from ", QuoteList(versions), "."),
               {{"model", name}});
}

absl::StatusOr<std::optional<std::string>> ModelStore::Current(std::string_view name) const {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, Versions(name));
  if (versions.empty()) return std::nullopt;
  const fs::path path = root_ / name / kCurrentFile;
  PITH_ASSIGN_OR_RETURN(std::optional<std::string> version, ReadVersion(path));
  if (!version || VersionNumber(*version) != 0) return version;
  return Error(absl::StatusCode::kDataLoss, "FILE_MALFORMED",
               Cat(Quote(path.string()), " names no version. Load one of ", QuoteList(versions),
                   " to write it again."));
}

absl::Status ModelStore::SetCurrent(std::string_view name, std::string_view version) const {
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, Versions(name));
  if (versions.empty()) return NotTrainedHere(name);
  const fs::path path = root_ / name / kCurrentFile;
  if (!version.empty()) return WriteFile(path, Cat(version, "\n"));
  // Needs no room, so that a model can be deleted from a full disk.
  std::error_code error;
  fs::remove(path, error);
  return error ? Unwritable(path, error) : SyncFolder(root_ / name);
}

absl::StatusOr<std::string> ModelStore::Publish(std::string_view name, bool make_current) const {
  PITH_RETURN_IF_ERROR(CheckName("The model's name", name));
  // The last number outlives its version, so that a version never comes to mean other weights.
  PITH_ASSIGN_OR_RETURN(const std::optional<std::string> given,
                        ReadVersion(root_ / name / kLastFile));
  PITH_ASSIGN_OR_RETURN(const std::vector<std::string> versions, Versions(name));
  std::int64_t last = VersionNumber(given.value_or(""));
  for (const std::string& version : versions) last = std::max(last, VersionNumber(version));
  std::string version = Cat(last + 1);
  PITH_RETURN_IF_ERROR(WriteFile(root_ / name / kLastFile, version + "\n"));
  PITH_RETURN_IF_ERROR(SyncFolder(root_));
  absl::Status status = Rename(Draft(), root_ / name / version);
  if (status.ok()) status = make_current ? SetCurrent(name, version) : SyncFolder(root_ / name);
  if (status.ok()) return version;
  if (Current(name).value_or(std::nullopt) == version)
    return version;  // Only the last sync failed.
  Delete(name, version).IgnoreError();
  return status;
}

absl::Status ModelStore::Delete(std::string_view name, std::string_view version) const {
  PITH_ASSIGN_OR_RETURN(const fs::path folder, Folder(name, version));
  Discard(root_ / kTrash);
  PITH_RETURN_IF_ERROR(Rename(folder, root_ / kTrash));
  PITH_RETURN_IF_ERROR(SyncFolder(root_ / name));
  Discard(root_ / kTrash);
  return absl::OkStatus();
}

absl::Status NotTrainedHere(std::string_view name) {
  return Error(absl::StatusCode::kNotFound, "MODEL_NOT_FOUND",
               Cat("This server stores no trained model named ", Quote(name),
                   ". List the models to see which have stored versions."),
               {{"model", name}});
}

}  // namespace pith::server

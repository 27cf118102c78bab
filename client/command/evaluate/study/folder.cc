#include "client/command/evaluate/study/folder.h"

#include <filesystem>
#include <system_error>

#include <absl/strings/str_cat.h>

#include "client/command/terminal/layout.h"

namespace pith::evaluate {

std::string InFolder(const cli::Session& session, const char* name) {
  return std::filesystem::path(session.options.evaluate.folder) / name;
}

absl::StatusOr<std::unique_ptr<Journal>> OpenJournal(const cli::Session& session) {
  const std::string& folder = session.options.evaluate.folder;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return absl::FailedPreconditionError(absl::StrCat("Cannot create the folder \"", folder,
                                                      "\": ", error.message(),
                                                      ". Choose another --output."));
  }
  auto journal = Journal::Open(InFolder(session, "journal.jsonl"));
  if (journal.ok() && (*journal)->damaged_lines() > 0) {
    session.console.Note(absl::StrCat("The journal has ",
                                      cli::Count((*journal)->damaged_lines(), "damaged line"),
                                      ". Any calls that are missing are made again."));
  }
  return journal;
}

}  // namespace pith::evaluate

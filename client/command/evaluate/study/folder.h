// The folder that --output names.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "client/command/evaluate/study/journal.h"
#include "client/command/session/session.h"

namespace pith::evaluate {

inline constexpr char kHowToResume[] =
    "Finished calls are kept. Run again with the same --output to go on.";

std::string InFolder(const cli::Session& session, const char* name);

// Creates the folder if need be.
absl::StatusOr<std::unique_ptr<Journal>> OpenJournal(const cli::Session& session);

}  // namespace pith::evaluate

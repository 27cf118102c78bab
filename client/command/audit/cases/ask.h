// The long part of an audit: one Why for each input and model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/command/audit/cases/spool.h"
#include "client/command/audit/cases/subject.h"

namespace pith::audit {

struct LeftOut {
  std::int64_t line = 0;
  std::string cause;
};

// What became of the file's inputs.
struct Intake {
  std::int64_t left_out = 0;
  std::vector<LeftOut> first_left_out;
  // What a reader of the results should know.
  std::vector<std::string> notes;
  // Whether a call was answered, so that a failed run is worth resuming.
  bool began = false;
  bool interrupted = false;

  // Also prints to standard error.
  void Note(cli::Console& console, const std::string& note);
};

// Fills `spool` with the inputs that every model can explain. Asks only for the answers that an
// earlier run did not leave in the output folder.
absl::Status AskAll(const cli::Session& session, const std::vector<Subject>& subjects, Spool& spool,
                    Intake& intake);

}  // namespace pith::audit

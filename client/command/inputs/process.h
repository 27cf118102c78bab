#pragma once

#include <functional>
#include <string>

#include "client/command/inputs/record_call.h"
#include "client/command/inputs/results_page.h"
#include "client/command/session/session.h"

namespace pith::cli {

// Starts a record's call. `done` must get what to print exactly once, on any thread.
using StartCall = std::function<void(const RecordCall&, Client::Done<std::string> done)>;

// Makes one call for each input that the session's options name, and prints the results in order.
// With --html it fills `page` and writes it. Reports every error itself.
ExitCode ProcessInputs(const Session& session, const StartCall& start, html::ResultsPage& page);

}  // namespace pith::cli

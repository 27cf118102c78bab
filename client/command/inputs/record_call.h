#pragma once

#include <string>
#include <utility>

#include "client/command/inputs/notes.h"
#include "client/command/inputs/results_page.h"
#include "client/command/replies/warnings.h"
#include "client/command/replies/wording.h"
#include "client/command/session/json_output.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/style.h"
#include "pith/client.h"

namespace pith::cli {

// One record's call, and where its reply goes. What it points to lives until the call is done.
struct RecordCall {
  const Record* record;
  // The record's texts, with the flags' settings.
  v1::Input input;
  CallOptions options;
  bool json;
  Style style;
  Notes* notes;
  // Null without --html.
  html::ResultsPage* page;

  // `text`, under the record's name if it is one of many.
  std::string Headed(const std::string& text) const {
    if (record->line == 0) return text;
    return Line(style.Paint(Ink::kBold, "── " + RecordName(*record))) + text + "\n";
  }
};

// How people see a reply.
template <typename Response>
struct View {
  std::string (*text)(const RecordCall&, const Response&);
  // Null for a command without --html.
  html::Markup (*section)(const v1::Input&, const Response&) = nullptr;
};

// The callback for the reply to `call`. It gives `done` what to print.
template <typename Response>
Client::Done<Response> Receiver(RecordCall call, View<Response> view,
                                Client::Done<std::string> done) {
  return [call = std::move(call), view,
          done = std::move(done)](const absl::StatusOr<Response>& response) mutable {
    if (!response.ok()) return done(response.status());
    if constexpr (requires { response->warnings(); }) {
      for (const v1::Warning& warning : response->warnings()) {
        if (IsAboutModel(warning)) call.notes->Add(warning.reason(), warning.message());
      }
    }
    if (call.page != nullptr && view.section != nullptr) {
      call.page->Add(*call.record, view.section(call.input, *response));
    }
    if (call.json) return done(JsonLine(*response, *call.record));
    done(view.text(call, *response));
  };
}

}  // namespace pith::cli

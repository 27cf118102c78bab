#include "client/command/replies/lines.h"

#include <absl/strings/str_cat.h>

#include "client/command/replies/wording.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {

std::string Painted(const Sentence& sentence, const Style& style) {
  std::string text;
  for (const auto& [kind, part] : sentence.parts()) {
    if (kind == Sentence::Kind::kLabel) {
      text += style.Paint(Ink::kBold, Printable(part));
    } else if (kind == Sentence::Kind::kQuote) {
      absl::StrAppend(&text, "\"", Printable(part), "\"");
    } else {
      text += Printable(part);
    }
  }
  return text;
}

std::string WarningLines(const std::vector<std::string>& messages, const Style& style) {
  std::string lines;
  for (const std::string& message : messages) {
    lines += Line(absl::StrCat(style.Paint(Ink::kBold, "Warning:"), " ", Printable(message)));
  }
  return lines;
}

std::string UsageLine(const v1::Settings& settings, const v1::Usage& usage, const Style& style) {
  return Line(style.Paint(
      Ink::kFaint, absl::StrCat(Printable(settings.model()), " · ", UsageText(settings, usage))));
}

}  // namespace pith::cli

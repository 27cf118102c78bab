#include "client/command/inputs/results_page.h"

#include "client/command/pages/page.h"
#include "client/command/replies/wording.h"
#include "client/command/terminal/failures.h"

namespace pith::html {
namespace {

Markup RecordHeading(const cli::Record& record) {
  return record.line == 0 ? Markup() : Tag("h2", Name(cli::RecordName(record)));
}

}  // namespace

void ResultsPage::Add(const cli::Record& record, const Markup& section) {
  const std::lock_guard lock(mutex_);
  sections_[record.line] = RecordHeading(record) + section;
  has_results_ = true;
}

void ResultsPage::AddFailure(const cli::Record& record, const absl::Status& status) {
  // An error in reading the file belongs to no record.
  if (record.line == 0) return;
  const std::lock_guard lock(mutex_);
  sections_[record.line] =
      RecordHeading(record) + Tag("p", Markup("Not explained: ") + Name(cli::Describe(status)));
}

bool ResultsPage::HasResults() const {
  const std::lock_guard lock(mutex_);
  return has_results_;
}

std::string ResultsPage::Html(const std::vector<std::string>& notes) const {
  Markup body = key_;
  for (const std::string& note : notes) {
    body += Tag("p", {{"class", "faint"}}, Markup("Note: ") + Name(note));
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [line, section] : sections_) body += Tag("section", section);
  return Page(title_, body);
}

}  // namespace pith::html

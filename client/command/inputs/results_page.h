#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "client/command/pages/markup.h"
#include "client/command/records/records.h"

namespace pith::html {

// The page of --html, with a section for each record. Records may be added in any order, and appear
// in the file's. Thread-safe.
class ResultsPage {
 public:
  // `key` says how to read the sections.
  explicit ResultsPage(std::string title, Markup key = {})
      : title_(std::move(title)), key_(std::move(key)) {}

  void Add(const cli::Record& record, const Markup& section);
  void AddFailure(const cli::Record& record, const absl::Status& status);

  // Whether any record was answered.
  bool HasResults() const;
  std::string Html(const std::vector<std::string>& notes) const;

 private:
  const std::string title_;
  const Markup key_;

  mutable std::mutex mutex_;
  bool has_results_ = false;
  // By line.
  std::map<std::int64_t, Markup> sections_;
};

}  // namespace pith::html

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include <absl/status/status.h>

#include "client/command/pages/markup.h"
#include "client/command/records/records.h"
#include "pith/v1/explain.pb.h"

namespace pith::html {

// The page of `pith explain --html`. Records may be added in any order, and appear in the file's.
// Thread-safe.
class ExplainPage {
 public:
  void Add(const cli::Record& record, const v1::Input& input, const v1::ExplainResponse& response);
  void AddFailure(const cli::Record& record, const absl::Status& status);

  // Whether any input was explained.
  bool HasExplanations() const;
  std::string Html() const;

 private:
  mutable std::mutex mutex_;
  bool has_explanations_ = false;
  // By line.
  std::map<std::int64_t, Markup> sections_;
  // By reason.
  std::map<std::string, std::string> warnings_;
};

}  // namespace pith::html

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/command/audit/cases/ask.h"

namespace pith::audit {

// The file's labels, read as `pith train` reads them, in each model's terms.
class Gold {
 public:
  // Notes any that do not fit a model. Those are then no labels, since an audit needs none.
  Gold(const cli::Session& session, const std::vector<Subject>& subjects, const Spool& spool,
       Intake& intake);

  // Whether --skip_labels leaves it out.
  bool Skips(const Case& input) const { return skipped_.contains(input.label_field); }
  // A place in the model's Subject::labels.
  std::optional<int> Of(const Case& input, std::size_t model) const;

 private:
  std::set<std::string> skipped_;
  std::vector<std::map<std::string, int>> by_field_;  // For each model.
};

}  // namespace pith::audit

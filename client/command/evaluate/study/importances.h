// Other tools' explanations, as a file of inputs gives them.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::evaluate {

struct ToolImportances {
  // Safe to print.
  std::string tool;
  // One per unit.
  std::vector<double> values;
};

// Reads {"tool": [0.1, ...], ...}, in the order of the names. `field` is for messages.
absl::StatusOr<std::vector<ToolImportances>> ParseImportances(const std::string& json,
                                                              const std::string& field);

}  // namespace pith::evaluate

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/command/audit/cases/cases.h"
#include "client/command/audit/findings/findings.h"

namespace pith::audit {

// One input as a report shows it.
struct Example {
  std::int64_t line = 0;
  std::string id;
  // A long segment is cut to the part around its first mark.
  v1::Input input;
  // The units that decide it, as places in `input`.
  std::vector<v1::Span> marks;
  std::string prediction;
  std::optional<double> confidence;
  std::optional<std::string> label;
};

// With `phrase`, only its units are marked.
Example ExampleAt(const Cases& cases, std::size_t model, Place place,
                  const Phrase* phrase = nullptr);

}  // namespace pith::audit

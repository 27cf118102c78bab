#include "core/schedule/task.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace pith::schedule {

bool AllFinite(std::span<const float> outputs) {
  return std::ranges::all_of(outputs, [](float value) { return std::isfinite(value); });
}

absl::Status OutputNotFinite() {
  return Error(absl::StatusCode::kInternal, "OUTPUT_NOT_FINITE",
               "The model's output is not a finite number. If it runs in float16, start the server "
               "with --precision float32; if not, check its weights.");
}

bool IsOutputNotFinite(const absl::Status& status) {
  return absl::IsInternal(status) && status == Catching(OutputNotFinite);
}

}  // namespace pith::schedule

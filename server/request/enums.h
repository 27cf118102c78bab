// The engine's enums as the API spells them, and back. Values from a request have been checked.
#pragma once

#include <absl/status/statusor.h>

#include "core/explain/method.h"
#include "core/explain/metric.h"
#include "core/schedule/sequence.h"
#include "core/text/units.h"
#include "pith/v1/explain.pb.h"

namespace pith::server {

v1::Head ToProto(explain::Head head);
v1::Metric ToProto(explain::Metric metric);
v1::StopReason ToProto(explain::StopReason reason);

explain::Head FromProto(v1::Head head);
// Fails for a value that has no counterpart, which only a stored job of a later release can hold.
absl::StatusOr<schedule::Replace> FromProto(v1::Replace replace);
text::Granularity FromProto(v1::Unit unit);

}  // namespace pith::server

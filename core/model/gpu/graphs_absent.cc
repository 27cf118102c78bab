#include <stdexcept>
#include <string>

#include "core/model/gpu/graphs.h"

namespace pith::cuda {

absl::Status CheckGraphSupport() {
  return absl::FailedPreconditionError(
      "This build lacks them. Run scripts/setup nvcc, and then scripts/build.");
}

std::unique_ptr<GraphSet> MakeGraphSet(int /*gpu*/) {
  throw std::runtime_error(std::string(CheckGraphSupport().message()));
}

}  // namespace pith::cuda

#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

#include "core/model/device/cuda.h"
#include "core/model/device/device.h"

namespace pith::testing {

// For SetUp(). Without a usable GPU, skips the test, or fails it if PITH_REQUIRE_GPU is set.
inline void RequireGpu() {
  const bool required = std::getenv("PITH_REQUIRE_GPU") != nullptr;
  if (!required && !cuda::HostHasGpu()) GTEST_SKIP() << "This machine has no GPU.";
  const absl::Status status = model::OpenDevice("cuda").status();
  if (!required && !status.ok()) GTEST_SKIP() << status.message();
  ASSERT_EQ(status, absl::OkStatus());
}

}  // namespace pith::testing

// What can be checked of the CUDA libraries without a GPU.
#include <ATen/detail/CUDAHooksInterface.h>
#include <gtest/gtest.h>
#include <prometheus/exposer.h>

#include "core/cuda/runtime.h"

namespace pith::cuda {
namespace {

TEST(CudaLibrariesTest, OpenedAtRunTimeTheyReachLibTorchAndLetTheMetricsServerStart) {
  if (const absl::Status status = LoadLibraries(); !status.ok()) GTEST_SKIP() << status.message();
  EXPECT_TRUE(at::detail::getCUDAHooks().isBuilt());
  EXPECT_EQ(prometheus::Exposer("127.0.0.1:0").GetListeningPorts().size(), 1);
}

}  // namespace
}  // namespace pith::cuda

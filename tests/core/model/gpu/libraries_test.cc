// What can be checked of the CUDA libraries without a GPU.
#include <stdexcept>

#include <ATen/detail/CUDAHooksInterface.h>
#include <gtest/gtest.h>
#include <prometheus/exposer.h>

#include "core/model/device/cuda.h"
#include "core/model/gpu/graphs.h"
#include "core/model/gpu/kernels.h"

namespace pith::cuda {
namespace {

TEST(CudaLibrariesTest, OpenedAtRunTimeTheyReachLibTorchAndLetTheMetricsServerStart) {
  if (const absl::Status status = LoadLibraries(); !status.ok()) GTEST_SKIP() << status.message();
  EXPECT_TRUE(at::detail::getCUDAHooks().isBuilt());
  EXPECT_EQ(prometheus::Exposer("127.0.0.1:0").GetListeningPorts().size(), 1);
}

TEST(CudaLibrariesTest, GraphsReachLibTorchsAllocatorWithoutLinkingIt) {
  if (const absl::Status status = LoadLibraries(); !status.ok()) GTEST_SKIP() << status.message();
  EXPECT_EQ(CheckGraphSupport().ok(), CompiledKernels() != nullptr);
}

TEST(CudaLibrariesTest, WithoutAGpuALaunchThrowsInsteadOfPassingUnnoticed) {
  if (CompiledKernels() == nullptr || HostHasGpu()) GTEST_SKIP() << "Needs nvcc, and no GPU.";
  EXPECT_THROW(CompiledKernels()->Launch(AddAndGelu{.tokens = 1, .width = 1}, nullptr),
               std::runtime_error);
}

}  // namespace
}  // namespace pith::cuda

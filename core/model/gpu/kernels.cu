#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <climits>
#include <stdexcept>
#include <string>

#include "core/model/gpu/kernel_bodies.h"
#include "core/model/gpu/kernels.h"

namespace pith::cuda {
namespace {

constexpr int kWarpsPerBlock = 4;

struct GpuThread {
  int warp;
  int lane;

  __device__ float Exchange(float value, int mask) const {
    return __shfl_xor_sync(0xffffffff, value, mask);
  }
  __device__ static float Widen(std::uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
  __device__ static std::uint16_t Narrow(float value) {
    return __half_as_ushort(__float2half_rn(value));
  }
};

template <typename Job>
__global__ void Kernel(Job job, int warps) {
  const GpuThread thread{static_cast<int>(blockIdx.x * kWarpsPerBlock + threadIdx.x / kLanes),
                         static_cast<int>(threadIdx.x % kLanes)};
  if (thread.warp < warps) Compute(job, thread);
}

template <typename Job>
void LaunchJob(Job job, void* stream) {
  if (CountWarps(job) > INT_MAX - kWarpsPerBlock) throw std::runtime_error("The batch is too big.");
  int warps = static_cast<int>(CountWarps(job));
  void* arguments[] = {&job, &warps};
  // Unlike <<<>>>, this returns the launch's own error and not an earlier call's.
  const cudaError_t error =
      cudaLaunchKernel(Kernel<Job>, DivideUp(warps, kWarpsPerBlock), kWarpsPerBlock * kLanes,
                       arguments, 0, static_cast<cudaStream_t>(stream));
  if (error != cudaSuccess) {
    throw std::runtime_error(std::string("A kernel did not start: ") + cudaGetErrorString(error));
  }
}

class GpuKernels final : public Kernels {
 public:
  void Launch(const AddAndNormalize& job, void* stream) const override { LaunchJob(job, stream); }
  void Launch(const AddAndGelu& job, void* stream) const override { LaunchJob(job, stream); }
  void Launch(const ShortAttention& job, void* stream) const override { LaunchJob(job, stream); }
};

}  // namespace

const Kernels* CompiledKernels() {
  static const auto* const kernels = new GpuKernels;
  return kernels;
}

}  // namespace pith::cuda

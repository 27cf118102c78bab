// The stand-in's cards and its errors, and the few calls that LibTorch makes to the driver.
#include <cuda.h>

#include <cstring>
#include <utility>

#include "tests/support/cuda_stand_in/state.h"

namespace pith::stand_in {
namespace {

constexpr int kCards = 2;

cudaDeviceProp Properties() {
  const int capability =
      GetControl().compute_capability > 0 ? +GetControl().compute_capability : 90;
  cudaDeviceProp card{};
  std::strcpy(card.name, "Stand-in");
  card.major = capability / 10;
  card.minor = capability % 10;
  card.totalGlobalMem = std::size_t{80} << 30;
  card.l2CacheSize = 50 << 20;
  card.multiProcessorCount = 132;
  card.warpSize = 32;
  card.maxBlocksPerMultiProcessor = 32;
  card.maxThreadsPerMultiProcessor = 2048;
  card.maxThreadsPerBlock = card.maxThreadsDim[0] = card.maxThreadsDim[1] = 1024;
  card.maxThreadsDim[2] = 64;
  card.maxGridSize[0] = INT32_MAX;
  card.maxGridSize[1] = card.maxGridSize[2] = 65535;
  card.regsPerBlock = card.regsPerMultiprocessor = 65536;
  card.sharedMemPerBlock = 48 << 10;
  card.sharedMemPerBlockOptin = (capability < 80 ? 64 : 227) << 10;
  card.sharedMemPerMultiprocessor = (capability < 80 ? 64 : 228) << 10;
  return card;
}

bool IsLost() {
  const std::int64_t from = GetControl().lost_from_call;
  return from > 0 && GetControl().calls >= from;
}

}  // namespace

extern "C" {

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  static void* const context = NewHandle();
  *pctx = static_cast<CUcontext>(context);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned* flags, int* active) {
  *flags = 0;
  *active = static_cast<int>(GetControl().contexts >> dev & 1);
  return CUDA_SUCCESS;
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kCards;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = ThisThread().device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= kCards) return Call(__func__).Fail(cudaErrorInvalidDevice);
  ThisThread().device = device;
  GetControl().contexts |= 1 << device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  *prop = Properties();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
  const cudaDeviceProp card = Properties();
  const std::map<cudaDeviceAttr, int> known = {
      {cudaDevAttrComputeCapabilityMajor, card.major},
      {cudaDevAttrComputeCapabilityMinor, card.minor},
      {cudaDevAttrMultiProcessorCount, card.multiProcessorCount},
      {cudaDevAttrMaxGridDimX, card.maxGridSize[0]},
      {cudaDevAttrMaxSharedMemoryPerBlock, card.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, card.sharedMemPerMultiprocessor}};
  if (!known.contains(attr)) {
    return Call(__func__).Violate(cudaErrorInvalidValue, "asks for what the stand-in lacks");
  }
  *value = known.at(attr);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Control& control = GetControl();
  *total = control.memory_limit > 0 ? +control.memory_limit : Properties().totalGlobalMem;
  *free = *total - std::min<std::size_t>(control.device_bytes, *total);
  return Call(__func__).result();
}

cudaError_t cudaPeekAtLastError() {
  return IsLost() ? cudaErrorIllegalAddress : ThisThread().last_error;
}

cudaError_t cudaGetLastError() {
  const cudaError_t last = std::exchange(ThisThread().last_error, cudaSuccess);
  return IsLost() ? cudaErrorIllegalAddress : last;
}

// In the runtime's words, where Pith or a test reads them.
const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    default:
      return "the stand-in refused a call";
  }
}

}  // extern "C"

}  // namespace pith::stand_in

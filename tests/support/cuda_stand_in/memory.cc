// The stand-in's memory. A card's cannot be touched, so the host crashes if it reads a tensor
// there.
#include <sys/mman.h>

#include <cstring>

#include "tests/support/cuda_stand_in/state.h"

namespace pith::stand_in {
namespace {

cudaError_t Allocate(Call& call, void** address, const Allocation& allocation) {
  Control& control = GetControl();
  const auto bytes = static_cast<std::int64_t>(allocation.bytes);
  call.ForbidInOwnCapture();
  if (allocation.device && control.memory_limit > 0 &&
      control.device_bytes + bytes > control.memory_limit) {
    call.Fail(cudaErrorMemoryAllocation);
  }
  if (!call.ok()) return call.result();
  *address = mmap(nullptr, allocation.bytes, allocation.device ? PROT_NONE : PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*address == MAP_FAILED) return call.Fail(cudaErrorMemoryAllocation);
  call.state().allocations[static_cast<std::byte*>(*address)] = allocation;
  if (allocation.device) control.device_bytes += bytes;
  return cudaSuccess;
}

// The addresses stay mapped and are never given out again, so that any later use of them shows.
cudaError_t Free(Call& call, void* address) {
  call.ForbidInAnyCapture();
  if (!call.ok() || address == nullptr) return call.result();
  const auto freed = call.state().allocations.extract(static_cast<std::byte*>(address));
  if (!freed) return call.Violate(cudaErrorInvalidValue, "frees what is not allocated");
  if (freed.mapped().device) GetControl().device_bytes -= freed.mapped().bytes;
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  Call call(__func__);
  return Allocate(call, devPtr, {size, ThisThread().device});
}

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned /*flags*/) {
  Call call(__func__);
  return Allocate(call, pHost, {size});
}

cudaError_t cudaFree(void* devPtr) {
  Call call(__func__);
  return Free(call, devPtr);
}

cudaError_t cudaFreeHost(void* ptr) {
  Call call(__func__);
  return Free(call, ptr);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  const Call call(__func__);
  *attributes = {};
  if (const Allocation* allocation = call.FindAllocation({ptr})) {
    attributes->type = allocation->device ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
    attributes->device = allocation->device.value_or(0);
  }
  return call.result();
}

cudaError_t cudaMemsetAsync(void* devPtr, int /*value*/, std::size_t count, cudaStream_t stream) {
  Call call(__func__);
  if (call.Queue(stream, {{devPtr, count}})) ++GetControl().launches;
  return call.result();
}

// A download reads as NaN until its stream has been waited for.
cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  Call call(__func__);
  if (kind == cudaMemcpyDeviceToDevice) {
    if (call.Queue(stream, {{dst, count}, {src, count}})) ++GetControl().launches;
    return call.result();
  }
  if (call.FindStream(stream).capture) {
    return call.Violate(cudaErrorInvalidValue, "would tie a graph to the host's memory");
  }
  const bool upload = kind == cudaMemcpyHostToDevice;
  if (!call.Queue(stream, {{upload ? dst : src, count}})) return call.result();
  if (upload) {
    ++GetControl().uploads;
  } else {
    std::memset(dst, 0xff, count);
    call.FindStream(stream).downloads.push_back({dst, count});
  }
  return cudaSuccess;
}

}  // extern "C"

}  // namespace pith::stand_in

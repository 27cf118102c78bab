#include "core/model/device/transfer.h"

#include <atomic>

#include <ATen/ops/empty.h>

#include "core/model/device/cuda.h"

namespace pith::model {
namespace {

std::atomic<c10::DeleterFnPtr> free_pinned = nullptr;

// LibTorch records a CUDA event when it frees pinned memory. That throws once the device is lost,
// and from a destructor it would abort the process. The next wait reports the loss instead.
void FreePinnedQuietly(void* block) try { free_pinned.load()(block); } catch (const c10::Error&) {
  return;
}

}  // namespace

at::Tensor StagingTensor(at::IntArrayRef sizes, c10::ScalarType type, c10::Device device) {
  at::Tensor tensor = at::empty(sizes, at::TensorOptions(type).pinned_memory(device.is_cuda()));
  if (device.is_cuda()) {
    c10::DataPtr& memory = tensor.storage().mutable_data_ptr();
    free_pinned = memory.get_deleter();
    TORCH_CHECK(memory.compare_exchange_deleter(memory.get_deleter(), FreePinnedQuietly));
  }
  return tensor;
}

at::Tensor ToDevice(const at::Tensor& tensor, c10::Device device) {
  if (!device.is_cuda()) return tensor;
  return StagingTensor(tensor.sizes(), tensor.scalar_type(), device)
      .copy_(tensor)
      .to(device, tensor.scalar_type(), /*non_blocking=*/true);
}

std::vector<float> ToHost(const at::Tensor& tensor) {
  at::Tensor host = tensor.detach().contiguous();
  if (tensor.is_cuda()) {
    host =
        StagingTensor(host.sizes(), at::kFloat, host.device()).copy_(host, /*non_blocking=*/true);
    cuda::SynchronizeStream(tensor.get_device());
  }
  const float* values = host.const_data_ptr<float>();
  return {values, values + host.numel()};
}

}  // namespace pith::model

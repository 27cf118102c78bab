// Copies between the host and the device, on the calling thread's stream.
#pragma once

#include <vector>

#include <ATen/core/Tensor.h>

namespace pith::model {

// Uninitialised host memory that `device` can copy to or from without the host waiting. It may be
// freed while a copy is in flight, and after the device is lost.
at::Tensor StagingTensor(at::IntArrayRef sizes, c10::ScalarType type, c10::Device device);

// Queues a copy of `tensor`, which is on the host. For the CPU, returns it as it is.
at::Tensor ToDevice(const at::Tensor& tensor, c10::Device device);

// Waits for `tensor`, which is float32, and returns its values.
std::vector<float> ToHost(const at::Tensor& tensor);

}  // namespace pith::model

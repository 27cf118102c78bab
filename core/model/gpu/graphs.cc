// at::cuda::CUDAGraph is not used. It would have to be linked, and it ties every capture and replay
// to the default random generator, whose state all threads share.
#include "core/model/gpu/graphs.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include "core/base/log.h"
#include "core/base/strings.h"
#include "core/model/device/cuda.h"

namespace pith::cuda {
namespace {

using c10::cuda::CUDACachingAllocator::CUDAAllocator;

// Only its virtual methods can be called, since its library is not linked.
CUDAAllocator& Allocator() {
  return dynamic_cast<CUDAAllocator&>(*c10::getDeviceAllocator(c10::kCUDA));
}

void ThrowIfFailed(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

struct LockableStream {
  explicit LockableStream(c10::Stream pooled) : stream(pooled) {}

  const c10::Stream stream;
  std::mutex mutex;
};

// A capture takes in whatever any thread queues on its stream, so these come from LibTorch's
// high-priority pool, which nothing else in Pith uses. Idle ones are taken first, because LibTorch
// keeps a cuBLAS workspace for every stream that it has seen.
std::shared_ptr<LockableStream> TakeGraphStream(c10::Device gpu) {
  constexpr std::size_t kPoolSize = 32;
  static std::mutex mutex;
  static std::map<int, std::vector<std::shared_ptr<LockableStream>>> streams_by_gpu;
  const std::lock_guard lock(mutex);
  auto& streams = streams_by_gpu[gpu.index()];
  const auto least_used =
      std::ranges::min_element(streams, {}, [](const auto& stream) { return stream.use_count(); });
  if (!streams.empty() && (least_used->use_count() == 1 || streams.size() == kPoolSize)) {
    return *least_used;
  }
  const c10::impl::VirtualGuardImpl runtime(c10::kCUDA);
  return streams.emplace_back(std::make_shared<LockableStream>(
      runtime.getStreamFromGlobalPool(gpu, /*isHighPriority=*/true)));
}

c10::MempoolId_t NewPoolId() {
  static std::atomic<c10::CaptureId_t> last = 0;
  return {0, ++last};
}

// A graph holds the address of the cuBLAS workspace of the stream that it was captured on. Replayed
// on another, it could share that workspace with a graph that runs at the same time.
class CudaGraphSet final : public GraphSet {
 public:
  explicit CudaGraphSet(c10::Device gpu)
      : gpu_(gpu.index()),
        stream_(TakeGraphStream(gpu)),
        handle_(static_cast<cudaStream_t>(stream_->stream.native_handle())) {}

  ~CudaGraphSet() override {
    try {
      const std::scoped_lock lock(stream_->mutex, CaptureMutex());
      const c10::StreamGuard current(stream_->stream);
      stream_->stream.synchronize();
      for (cudaGraphExec_t graph : graphs_) ThrowIfFailed(cudaGraphExecDestroy(graph));
      for (int use = 0; use < pool_uses_; ++use) Allocator().releasePool(gpu_, pool_);
      if (pool_uses_ > 0) Allocator().emptyCache(pool_);
    } catch (const std::exception& error) {
      Log(Severity::kError, Cat("CUDA graphs were not freed: ", Printable(error.what(), 500)));
    }
  }

  void OnStream(absl::FunctionRef<void()> work) override {
    const std::lock_guard lock(stream_->mutex);
    const c10::StreamGuard current(stream_->stream);
    work();
  }

  void Record(std::function<void()> work) override {
    // Loads the kernels and makes cuBLAS's handle and workspace, none of which a capture may do.
    work();
    stream_->stream.synchronize();

    const std::lock_guard lock(CaptureMutex());
    // Tensors made during capture come from a private pool, so no one else gets their addresses.
    Allocator().beginAllocateToPool(gpu_, pool_,
                                    [own = handle_](cudaStream_t stream) { return stream == own; });
    ++pool_uses_;
    const absl::Cleanup leave_pool = [&] { Allocator().endAllocateToPool(gpu_, pool_); };

    cudaGraph_t graph = nullptr;
    const absl::Cleanup destroy_graph = [&] {
      if (graph != nullptr) cudaGraphDestroy(graph);
    };
    // In the default mode, another thread's cudaMalloc would fail and spoil the capture.
    ThrowIfFailed(cudaStreamBeginCapture(handle_, cudaStreamCaptureModeThreadLocal));
    try {
      work();
    } catch (...) {
      cudaStreamEndCapture(handle_, &graph);
      throw;
    }
    ThrowIfFailed(cudaStreamEndCapture(handle_, &graph));
    cudaGraphExec_t runnable = nullptr;
    ThrowIfFailed(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    graphs_.push_back(runnable);
  }

  void Replay(int graph) override { ThrowIfFailed(cudaGraphLaunch(graphs_.at(graph), handle_)); }

 private:
  const c10::DeviceIndex gpu_;
  const std::shared_ptr<LockableStream> stream_;
  cudaStream_t handle_;
  const c10::MempoolId_t pool_ = NewPoolId();
  int pool_uses_ = 0;
  std::vector<cudaGraphExec_t> graphs_;
};

}  // namespace

absl::Status CheckGraphSupport() {
  if (Allocator().name() == "native") return absl::OkStatus();
  return absl::FailedPreconditionError(
      "They need LibTorch's native allocator. Remove the backend from PYTORCH_CUDA_ALLOC_CONF.");
}

std::unique_ptr<GraphSet> MakeGraphSet(int gpu) {
  if (const absl::Status status = CheckGraphSupport(); !status.ok()) {
    throw std::runtime_error(std::string(status.message()));
  }
  return std::make_unique<CudaGraphSet>(
      c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(gpu)));
}

}  // namespace pith::cuda

// The stand-in's streams, events and graphs.
#include <cstring>
#include <utility>

#include "tests/support/cuda_stand_in/state.h"

namespace pith::stand_in {
namespace {

// Results read as zero. A lone byte reads as true, since it is the answer to "is all finite?".
void FinishDownloads(const Call& call, Stream& stream) {
  for (const Operand& download : std::exchange(stream.downloads, {})) {
    if (call.ok())
      std::memset(const_cast<void*>(download.address), download.bytes == 1, download.bytes);
  }
}

template <typename Handle>
cudaError_t Create(const char* name, Handle* handle) {
  *handle = static_cast<Handle>(NewHandle());
  return Call(name).result();
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  *leastPriority = 0;
  *greatestPriority = -5;
  return Call(__func__).result();
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned /*flags*/,
                                         int /*priority*/) {
  const Call call(__func__);
  *pStream = static_cast<cudaStream_t>(NewHandle());
  call.FindStream(*pStream).device = ThisThread().device;
  return call.result();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  Call call(__func__);
  ++GetControl().waits;
  call.ForbidInOwnCapture();
  if (call.ok() && call.FindStream(stream).capture) call.ForbidInAnyCapture();
  FinishDownloads(call, call.FindStream(stream));
  return call.result();
}

cudaError_t cudaDeviceSynchronize() {
  Call call(__func__);
  ++GetControl().waits;
  call.ForbidInAnyCapture();
  for (auto& [handle, stream] : call.state().streams) FinishDownloads(call, stream);
  return call.result();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t /*event*/,
                                unsigned /*flags*/) {
  return Call(__func__).result();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return Create(__func__, event);
}

cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return Call(__func__).result(); }

cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t /*stream*/) {
  return Call(__func__).result();
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t /*event*/) {
  Call call(__func__);
  call.ForbidInOwnCapture();
  return call.result();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  ++GetControl().waits;
  return cudaEventQuery(event);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, ThisThread().capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  const Call call(__func__);
  const std::optional<Capture>& capture = call.FindStream(stream).capture;
  *pCaptureStatus = !capture               ? cudaStreamCaptureStatusNone
                    : capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                           : cudaStreamCaptureStatusActive;
  return call.result();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  Call call(__func__);
  if (stream == nullptr || call.FindStream(stream).capture) {
    call.Violate(cudaErrorIllegalState, "needs a stream of its own");
  }
  if (mode != cudaStreamCaptureModeThreadLocal) {
    call.Violate(cudaErrorInvalidValue, "uses a mode that the stand-in lacks");
  }
  if (call.ok()) call.FindStream(stream).capture = {.thread = std::this_thread::get_id()};
  return call.result();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  Call call(__func__);
  std::optional<Capture> capture = std::exchange(call.FindStream(stream).capture, std::nullopt);
  if (!capture) return call.Violate(cudaErrorIllegalState, "has no capture to end");
  if (capture->invalidated) call.Fail(cudaErrorStreamCaptureInvalidated);
  *pGraph =
      call.ok() ? reinterpret_cast<cudaGraph_t>(new Graph(std::move(capture->graph))) : nullptr;
  return call.result();
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  const Call call(__func__);
  if (call.ok()) {
    *pGraphExec = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  }
  return call.result();
}

// What a graph was captured with must still be allocated.
cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  Call call(__func__);
  if (call.Queue(stream, reinterpret_cast<Graph*>(graphExec)->operands)) {
    ++GetControl().graph_replays;
  }
  return call.result();
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return Call(__func__).result();
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete reinterpret_cast<Graph*>(graphExec);
  return Call(__func__).result();
}

}  // extern "C"

}  // namespace pith::stand_in

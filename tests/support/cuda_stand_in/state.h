// What the stand-in's runtime and its cuBLAS share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/support/cuda_stand_in/control.h"

namespace pith::stand_in {

// Memory that queued work reads or writes.
struct Operand {
  const void* address = nullptr;
  std::size_t bytes = 1;
  std::size_t alignment = 1;
};

struct Allocation {
  std::size_t bytes = 0;
  std::optional<int> device;  // None for pinned host memory.
};

struct Graph {
  std::vector<Operand> operands;
};

struct Capture {
  std::thread::id thread;
  Graph graph;
  bool invalidated = false;
};

struct Stream {
  int device = 0;
  std::optional<Capture> capture;
  std::vector<Operand> downloads;  // Queued, and not yet waited for.
};

struct State {
  std::mutex mutex;
  std::map<const std::byte*, Allocation> allocations;
  std::map<cudaStream_t, Stream> streams;
};

struct ThreadState {
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
};

ThreadState& ThisThread();

// A handle that no other object has.
void* NewHandle();

// One call to the stand-in, which holds its lock. Like CUDA, it makes a context on the thread's
// current card.
class Call {
 public:
  // With PITH_STAND_IN_TRACE set, `name` is printed.
  explicit Call(std::string_view name);

  State& state() const { return state_; }
  // The sticky error, or else this call's first.
  cudaError_t result() const { return result_; }
  bool ok() const { return result_ == cudaSuccess; }

  cudaError_t Fail(cudaError_t error);
  // Fails, and reports the caller's mistake.
  cudaError_t Violate(cudaError_t error, std::string_view what);

  // Null is the current card's default stream.
  Stream& FindStream(cudaStream_t handle) const;
  // The allocation that holds all of `operand`, or null.
  const Allocation* FindAllocation(const Operand& operand) const;

  // Each operand must be aligned, and within an allocation on `device`.
  void CheckOperands(const std::vector<Operand>& operands, int device);
  // Checks work that is put on a stream. Returns whether it would run, rather than be captured.
  bool Queue(cudaStream_t handle, const std::vector<Operand>& operands);
  // For a call that CUDA forbids while this thread captures, unless its mode is relaxed.
  void ForbidInOwnCapture();
  // For a call that waits for the whole card, which spoils a capture on any thread.
  void ForbidInAnyCapture();

 private:
  void Invalidate(Capture& capture);

  State& state_;
  const std::lock_guard<std::mutex> lock_;
  const std::string_view name_;
  cudaError_t result_ = cudaSuccess;
};

}  // namespace pith::stand_in

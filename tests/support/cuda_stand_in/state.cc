#include "tests/support/cuda_stand_in/state.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace pith::stand_in {
namespace {

// Never destroyed, because LibTorch calls in from its own static destructors.
State& GetState() {
  static auto* const state = new State;
  return *state;
}

Control* MapControl() {
  const char* path = std::getenv("PITH_STAND_IN");
  if (path == nullptr) return new Control;
  void* mapped =
      mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  if (mapped == MAP_FAILED) {
    std::perror(path);
    std::abort();
  }
  return static_cast<Control*>(mapped);
}

void Print(std::string_view name, std::string_view what) {
  std::fprintf(stderr, "CUDA stand-in: %.*s %.*s\n", static_cast<int>(name.size()), name.data(),
               static_cast<int>(what.size()), what.data());
}

}  // namespace

Control& GetControl() {
  static Control* const control = MapControl();
  return *control;
}

ThreadState& ThisThread() {
  thread_local ThreadState state;
  return state;
}

void* NewHandle() { return new std::max_align_t; }

Call::Call(std::string_view name) : state_(GetState()), lock_(state_.mutex), name_(name) {
  static const bool kTrace = std::getenv("PITH_STAND_IN_TRACE") != nullptr;
  if (kTrace) Print(name, "was called");
  Control& control = GetControl();
  control.contexts |= 1 << ThisThread().device;
  const std::int64_t lost_from = control.lost_from_call;
  if (++control.calls >= lost_from && lost_from > 0) Fail(cudaErrorIllegalAddress);
}

cudaError_t Call::Fail(cudaError_t error) {
  if (ok()) ThisThread().last_error = result_ = error;
  return result_;
}

cudaError_t Call::Violate(cudaError_t error, std::string_view what) {
  if (!ok()) return result_;
  Print(name_, what);
  ++GetControl().violations;
  return Fail(error);
}

Stream& Call::FindStream(cudaStream_t handle) const {
  Stream& stream = state_.streams[handle];
  if (handle == nullptr) stream.device = ThisThread().device;
  return stream;
}

const Allocation* Call::FindAllocation(const Operand& operand) const {
  const auto* first = static_cast<const std::byte*>(operand.address);
  auto found = state_.allocations.upper_bound(first);
  if (found == state_.allocations.begin()) return nullptr;
  --found;
  return first + operand.bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

void Call::CheckOperands(const std::vector<Operand>& operands, int device) {
  for (const Operand& operand : operands) {
    const Allocation* allocation = FindAllocation(operand);
    if (allocation == nullptr || allocation->device != device) {
      Violate(cudaErrorInvalidValue, "uses memory that is not allocated on its card");
    } else if (reinterpret_cast<std::uintptr_t>(operand.address) % operand.alignment != 0) {
      Violate(cudaErrorInvalidValue, "uses a misaligned address");
    }
  }
}

bool Call::Queue(cudaStream_t handle, const std::vector<Operand>& operands) {
  if (!ok()) return false;
  Stream& stream = FindStream(handle);
  if (stream.device != ThisThread().device) {
    Violate(cudaErrorInvalidResourceHandle, "uses a stream of another card than the current one");
  }
  CheckOperands(operands, stream.device);
  if (!stream.capture) {
    for (const auto& [other, each] : state_.streams) {
      if (each.capture && each.capture->thread == std::this_thread::get_id()) {
        Violate(cudaErrorInvalidValue, "would be missing from the graph being captured");
      }
    }
    return ok();
  }
  if (stream.capture->thread != std::this_thread::get_id()) {
    Violate(cudaErrorInvalidValue, "would become part of another thread's graph");
  }
  if (stream.capture->invalidated) Fail(cudaErrorStreamCaptureInvalidated);
  std::vector<Operand>& captured = stream.capture->graph.operands;
  captured.insert(captured.end(), operands.begin(), operands.end());
  return false;
}

void Call::ForbidInOwnCapture() {
  if (ThisThread().capture_mode == cudaStreamCaptureModeRelaxed) return;
  for (auto& [handle, stream] : state_.streams) {
    if (stream.capture && stream.capture->thread == std::this_thread::get_id()) {
      Invalidate(*stream.capture);
    }
  }
}

void Call::ForbidInAnyCapture() {
  for (auto& [handle, stream] : state_.streams) {
    if (stream.capture) Invalidate(*stream.capture);
  }
}

void Call::Invalidate(Capture& capture) {
  if (!ok()) return;
  capture.invalidated = true;
  Violate(cudaErrorStreamCaptureUnsupported, "is not permitted during a capture");
}

}  // namespace pith::stand_in

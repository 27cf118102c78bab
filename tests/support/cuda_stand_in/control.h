// A stand-in for CUDA's runtime and cuBLAS, over which the real libtorch_cuda.so runs without a
// GPU. It shows two cards. Their kernels do nothing and every result reads as zero, so it says
// nothing of numbers or speed. It counts calls, checks their arguments, and fails on request.
#pragma once

#include <atomic>
#include <cstdint>

namespace pith::stand_in {

// What a test reads and sets. If PITH_STAND_IN names a file, this is mapped from it, so that
// another process can do both; tests/support/stand_in.py lists the same fields in the same order.
struct Control {
  using Field = std::atomic<std::int64_t>;

  // Counts, since the process began.
  Field calls;         // Those that can report a lost device.
  Field launches;      // Kernels, matrix products and fills, outside a capture.
  Field own_launches;  // Those of them that are Pith's kernels.
  Field graph_replays;
  Field uploads;
  Field waits;       // The host waited for a stream, an event or a device.
  Field violations;  // Calls that a card would refuse or misread. Each is also printed.

  Field device_bytes;  // Allocated now.
  Field contexts;      // A bit for each card that has been used.

  // Settings. Zero turns each off.
  Field compute_capability;  // Such as 75, instead of 90. LibTorch reads it once.
  Field memory_limit;        // An allocation that would take `device_bytes` past it fails.
  Field lost_from_call;      // Once `calls` reaches it, every call reports an illegal address.
};

Control& GetControl();

}  // namespace pith::stand_in

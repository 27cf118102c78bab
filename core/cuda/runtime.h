// CUDA, reached through LibTorch's device-neutral interfaces, so that building Pith for a GPU needs
// no CUDA toolkit.
#pragma once

#include <cstdint>

#include <absl/status/status.h>

namespace pith::cuda {

// Whether this machine shows an NVIDIA GPU or its driver, usable or not.
bool HostHasGpu();

// Opens LibTorch's CUDA libraries. Call it before any tensor is made: LibTorch looks for them once.
//
// They are not linked, for two reasons. They cost over 200 MB where no GPU is used. And linked,
// their thread-local data alone exceeds the 100 kB stacks of the metrics server's threads, which
// then cannot start.
absl::Status LoadLibraries();

// The rest needs LoadLibraries() to have succeeded.

// Checks that a kernel runs on GPU `index`, and makes float16 products accumulate in float32.
absl::Status Initialize(int index);

// Gives the calling thread a stream of its own on GPU `index`, unless it has one, and makes it
// current. Returns the stream's id. Streams are reused after 32 threads.
std::int64_t UseOwnStream(int index);

// Waits for the calling thread's current stream, and for no other.
void SynchronizeStream(int index);

// Whether the current GPU computes in bfloat16 natively: Ampere or newer.
bool HasBfloat16();

// Hands memory that LibTorch has cached but does not use back to the driver.
void ReleaseCachedMemory();

// The memory that LibTorch holds on GPU `index`, in use or cached.
std::int64_t ReservedBytes(int index);

}  // namespace pith::cuda

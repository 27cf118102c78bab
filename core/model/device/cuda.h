// CUDA, reached through LibTorch's device-neutral interfaces, so that building Pith for a GPU needs
// no CUDA toolkit. Only kernels.h and graphs.h do.
#pragma once

#include <cstdint>
#include <mutex>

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

// False once a sticky error has made the GPU unusable; true if none is in use. Waits for the
// calling thread's stream.
bool StillWorks();

// The rest needs LoadLibraries() to have succeeded.

// Checks that a kernel runs on GPU `index`, and makes float16 products accumulate in float32.
absl::Status Initialize(int index);

// Gives the calling thread a stream of its own on GPU `index`, unless it has one, and makes it
// current. Returns the stream's id. Streams are reused after 32 threads.
std::int64_t UseOwnStream(int index);

// The calling thread's current stream, as a cudaStream_t.
void* CurrentStream(int index);

// Waits for the calling thread's current stream, and for no other.
void SynchronizeStream(int index);

// Whether the current GPU computes in bfloat16 natively: Ampere or newer.
bool HasBfloat16();

// Held while a graph is captured, and around whatever waits for the whole device, as freeing its
// memory does: that spoils a capture on any thread, whatever its mode.
std::mutex& CaptureMutex();

// Hands memory that LibTorch has cached on GPU `index` but does not use back to the driver.
void ReleaseCachedMemory(int index);

// The memory that LibTorch holds on GPU `index`, in use or cached.
std::int64_t ReservedBytes(int index);

// All the memory of GPU `index`.
std::int64_t TotalBytes(int index);

}  // namespace pith::cuda

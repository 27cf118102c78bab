#pragma once

#include <functional>
#include <memory>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace pith::cuda {

// CUDA graphs that run one at a time, on one stream, and so share their working memory. Other
// threads may use the GPU throughout. Not thread-safe. Its methods throw, as LibTorch does.
class GraphSet {
 public:
  virtual ~GraphSet() = default;

  // Calls `work` with the set's stream current, and nobody else using that stream. The other
  // methods may be called only from there.
  virtual void OnStream(absl::FunctionRef<void()> work) = 0;

  // Runs `work` once, then adds a graph of the kernels that it queues. It must not wait for the
  // device, draw random numbers or keep a tensor that it makes. Tensors that it uses without making
  // them must outlive the graph's last replay.
  virtual void Record(std::function<void()> work) = 0;

  // Queues a graph. They count from 0, in the order of recording.
  virtual void Replay(int graph) = 0;
};

// Whether MakeGraphSet() can work in this build and process, and if not, why. Needs
// LoadLibraries(), but no GPU.
absl::Status CheckGraphSupport();

// Throws where CheckGraphSupport() fails.
std::unique_ptr<GraphSet> MakeGraphSet(int gpu);

}  // namespace pith::cuda

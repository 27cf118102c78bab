#pragma once

namespace pith::model {

// Sets how many cores one forward pass uses on the CPU, and returns that number. With 0, it is
// every physical core that the process may use, within its container's quota. Call it before any
// thread runs a model.
int SetCpuThreads(int threads);

// Makes that setting hold for the calling thread. Cheap after the first call.
void AdoptCpuThreads();

}  // namespace pith::model

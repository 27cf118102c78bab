// The stand-in's kernel launches. It knows the arguments of Pith's own kernels, and checks them.
#include "core/model/gpu/kernels.h"

#include <unordered_map>

#include "tests/support/cuda_stand_in/state.h"

namespace pith::stand_in {
namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

thread_local Configuration pushed;

// Libraries fill it as they are opened, which is before any of their kernels is launched.
std::unordered_map<const void*, const char*>& KernelNames() {
  static auto* const names = new std::unordered_map<const void*, const char*>;
  return *names;
}

Operand Packets(const cuda::Packet* first, std::size_t count) {
  return {first, count * sizeof(cuda::Packet), alignof(cuda::Packet)};
}

// Empty for a kernel that is not Pith's.
std::vector<Operand> OperandsOf(std::string_view name, void** arguments) {
  const auto is = [&](const char* job) { return name.find(job) != std::string_view::npos; };
  if (is("AddAndNormalize")) {
    const auto& job = *static_cast<const cuda::AddAndNormalize*>(arguments[0]);
    return {Packets(job.x, job.tokens * job.width), Packets(job.residual, job.tokens * job.width),
            Packets(job.bias, job.width), Packets(job.scale, job.width),
            Packets(job.shift, job.width)};
  }
  if (is("AddAndGelu")) {
    const auto& job = *static_cast<const cuda::AddAndGelu*>(arguments[0]);
    return {Packets(job.x, job.tokens * job.width), Packets(job.bias, job.width)};
  }
  if (is("ShortAttention")) {
    const auto& job = *static_cast<const cuda::ShortAttention*>(arguments[0]);
    const int token = job.heads * job.width;
    return {Packets(job.query.data, token),
            Packets(job.key.data, token),
            Packets(job.value.data, token),
            Packets(job.output, job.rows * token),
            {job.row_starts, (job.rows + 1) * sizeof(std::int32_t), alignof(std::int32_t)}};
  }
  return {};
}

cudaError_t Launch(const void* kernel, const Configuration& configuration, void** arguments) {
  const auto& [grid, block, shared_bytes, stream] = configuration;
  const std::string_view name = KernelNames().at(kernel);
  cudaDeviceProp card;
  cudaGetDeviceProperties(&card, 0);
  Call call(name);
  const auto within = [](std::size_t count, std::size_t most) {
    return count > 0 && count <= most;
  };
  if (!within(grid.x, card.maxGridSize[0]) || !within(grid.y, card.maxGridSize[1]) ||
      !within(grid.z, card.maxGridSize[2]) ||
      !within(block.x * block.y * block.z, card.maxThreadsPerBlock) ||
      shared_bytes > card.sharedMemPerBlockOptin) {
    return call.Violate(cudaErrorInvalidConfiguration, "has a grid that the card cannot run");
  }
  const std::vector<Operand> operands = OperandsOf(name, arguments);
  if (call.Queue(stream, operands)) {
    ++GetControl().launches;
    if (!operands.empty()) ++GetControl().own_launches;
  }
  return call.result();
}

}  // namespace

extern "C" {

// What the code that nvcc generates calls.
void** __cudaRegisterFatBinary(void* /*binary*/) { return static_cast<void**>(NewHandle()); }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
char __cudaInitModule() { return 1; }

void __cudaRegisterFunction(void** /*binary*/, const char* kernel, char* /*device_function*/,
                            const char* name) {
  KernelNames()[kernel] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                     cudaStream_t stream) {
  pushed = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared_bytes = pushed.shared_bytes;
  *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) {
  *handle = kernel;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t stream) {
  return Launch(kernel, {grid, block, shared_bytes, stream}, arguments);
}

cudaError_t cudaLaunchKernel(const void* func, dim3 gridDim, dim3 blockDim, void** args,
                             std::size_t sharedMem, cudaStream_t stream) {
  return Launch(func, {gridDim, blockDim, sharedMem, stream}, args);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* func, void** args) {
  return Launch(func, {config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream},
                args);
}

cudaError_t cudaFuncSetAttribute(const void* /*func*/, cudaFuncAttribute /*attr*/, int /*value*/) {
  return Call(__func__).result();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* /*func*/) {
  cudaDeviceProp card;
  cudaGetDeviceProperties(&card, 0);
  *attr = {};
  attr->maxThreadsPerBlock = card.maxThreadsPerBlock;
  attr->binaryVersion = attr->ptxVersion = 10 * card.major + card.minor;
  return Call(__func__).result();
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks,
                                                                   const void* /*func*/,
                                                                   int /*blockSize*/,
                                                                   std::size_t /*dynamicSMemSize*/,
                                                                   unsigned /*flags*/) {
  *numBlocks = 1;
  return Call(__func__).result();
}

}  // extern "C"

}  // namespace pith::stand_in

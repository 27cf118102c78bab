// The stand-in's cuBLAS. Of its products' arguments, the matrices' places and alignments are
// checked.
//
// Without cuBLAS's headers, so that a function need declare only the arguments that it reads.
#include <library_types.h>

#include "tests/support/cuda_stand_in/state.h"

namespace pith::stand_in {
namespace {

constexpr int kSuccess = 0;
constexpr int kExecutionFailed = 13;

struct BlasHandle {
  cudaStream_t stream = nullptr;
};

Operand Matrix(const void* first, cudaDataType type = CUDA_R_32F) {
  const std::size_t bytes = type == CUDA_R_32F ? 4 : 2;
  return {first, bytes, bytes};
}

int Multiply(const char* name, cudaStream_t stream, const std::vector<Operand>& operands) {
  Call call(name);
  if (call.Queue(stream, operands)) ++GetControl().launches;
  return call.ok() ? kSuccess : kExecutionFailed;
}

int MakeDescriptor(void** descriptor) {
  static void* const shared = NewHandle();
  *descriptor = shared;
  return kSuccess;
}

}  // namespace

extern "C" {

int cublasCreate_v2(BlasHandle** handle) {
  Call call(__func__);
  call.ForbidInOwnCapture();
  *handle = new BlasHandle;
  return call.ok() ? kSuccess : kExecutionFailed;
}

int cublasSetStream_v2(BlasHandle* handle, cudaStream_t stream) {
  handle->stream = stream;
  return kSuccess;
}

int cublasDestroy_v2() { return kSuccess; }
int cublasSetMathMode() { return kSuccess; }
int cublasGetMathMode() { return kSuccess; }
int cublasSetPointerMode_v2() { return kSuccess; }
int cublasGetPointerMode_v2() { return kSuccess; }
int cublasSetWorkspace_v2() { return kSuccess; }

int cublasSgemm_v2(BlasHandle* handle, int, int, int, int, int, const void*, const void* a, int,
                   const void* b, int, const void*, void* c) {
  return Multiply(__func__, handle->stream, {Matrix(a), Matrix(b), Matrix(c)});
}

int cublasSgemv_v2(BlasHandle* handle, int, int, int, const void*, const void* a, int,
                   const void* x, int, const void*, void* y) {
  return Multiply(__func__, handle->stream, {Matrix(a), Matrix(x), Matrix(y)});
}

int cublasSgemmStridedBatched(BlasHandle* handle, int, int, int, int, int, const void*,
                              const void* a, int, long long, const void* b, int, long long,
                              const void*, void* c) {
  return Multiply(__func__, handle->stream, {Matrix(a), Matrix(b), Matrix(c)});
}

int cublasGemmEx(BlasHandle* handle, int, int, int, int, int, const void*, const void* a,
                 cudaDataType a_type, int, const void* b, cudaDataType b_type, int, const void*,
                 void* c, cudaDataType c_type) {
  return Multiply(__func__, handle->stream,
                  {Matrix(a, a_type), Matrix(b, b_type), Matrix(c, c_type)});
}

int cublasGemmStridedBatchedEx(BlasHandle* handle, int, int, int, int, int, const void*,
                               const void* a, cudaDataType a_type, int, long long, const void* b,
                               cudaDataType b_type, int, long long, const void*, void* c,
                               cudaDataType c_type) {
  return Multiply(__func__, handle->stream,
                  {Matrix(a, a_type), Matrix(b, b_type), Matrix(c, c_type)});
}

int cublasLtMatmulDescCreate(void** descriptor) { return MakeDescriptor(descriptor); }
int cublasLtMatmulPreferenceCreate(void** descriptor) { return MakeDescriptor(descriptor); }
int cublasLtMatrixLayoutCreate(void** descriptor) { return MakeDescriptor(descriptor); }
int cublasLtMatmulDescSetAttribute() { return kSuccess; }
int cublasLtMatmulPreferenceSetAttribute() { return kSuccess; }
int cublasLtMatrixLayoutSetAttribute() { return kSuccess; }
int cublasLtMatmulDescDestroy() { return kSuccess; }
int cublasLtMatmulPreferenceDestroy() { return kSuccess; }
int cublasLtMatrixLayoutDestroy() { return kSuccess; }

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int,
                                   void* /*results*/, int* found) {
  *found = 1;
  return kSuccess;
}

int cublasLtMatmul(void*, void*, const void*, const void* a, void*, const void* b, void*,
                   const void*, const void*, void*, void* d, void*, const void*, void* workspace,
                   std::size_t workspace_bytes, cudaStream_t stream) {
  return Multiply(__func__, stream, {{a}, {b}, {d}, {workspace, workspace_bytes, 256}});
}

}  // extern "C"

}  // namespace pith::stand_in

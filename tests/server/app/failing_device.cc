// Stands before LibTorch's linear(), which every pass ends with. If the file that PITH_FAULT names
// exists, this removes it and throws: std::bad_alloc if it is empty, and otherwise its first line.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>
#include <stdexcept>
#include <string>

#define PITH_LINEAR "_ZN2at4_ops6linear4callERKNS_6TensorES4_RKSt8optionalIS2_E"

// The first argument is the place of the result.
void* Linear(void* result, void* input, void* weight, void* bias) __asm__(PITH_LINEAR);

void* Linear(void* result, void* input, void* weight, void* bias) {
  const char* path = std::getenv("PITH_FAULT");
  if (std::ifstream fault(path != nullptr ? path : ""); fault) {
    std::string what;
    std::getline(fault, what);
    std::remove(path);
    if (what.empty()) throw std::bad_alloc();
    throw std::runtime_error(what);
  }
  static const auto kReal = reinterpret_cast<decltype(&Linear)>(dlsym(RTLD_NEXT, PITH_LINEAR));
  return kReal(result, input, weight, bias);
}

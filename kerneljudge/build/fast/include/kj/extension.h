// Stands in for torch/extension.h.
#pragma once
#include "kj/binding.h"
#include "kj/types.h"

namespace pybind11 {
using arg = kj::NamedArgument;
using none = kj::NoneValue;
using module = kj::Module;
using module_ = kj::Module;
}  // namespace pybind11
namespace py = pybind11;

#define KJ_MODULE(name, variable)                                              \
  static void kj_define_##name(::kj::Module&);                                 \
  extern "C" __attribute__((visibility("default"))) void* PyInit_##name() {    \
    return ::kj::make_module(#name, kj_define_##name);                         \
  }                                                                            \
  void kj_define_##name(::kj::Module& variable)
#define PYBIND11_MODULE(name, variable) KJ_MODULE(name, variable)

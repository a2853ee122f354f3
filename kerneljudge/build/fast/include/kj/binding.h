// Stands in for pybind11. A function is handed to the runtime library as a pointer and a converter for each type.
#pragma once
#include "kj/tensor.h"

namespace kj {

struct Converter;
template <typename T>
const Converter& converter() = delete;
#define KJ_CONVERTS(...) \
  template <>            \
  const Converter& converter<__VA_ARGS__>();
#include "kj/convertible.inc"
#undef KJ_CONVERTS

void* to_python(const Converter&, const void* value);

// What is converted for a parameter, and how it is passed. For a pointer to a number, pybind11 converts one number.
template <typename Parameter, typename = void>
struct Passing {
  using Held = std::decay_t<Parameter>;
  static Parameter&& from(void* held) { return static_cast<Parameter&&>(*static_cast<Held*>(held)); }
};
template <typename Number>
struct Passing<Number*, std::enable_if_t<std::is_arithmetic_v<Number>>> {
  using Held = std::remove_cv_t<Number>;
  static Number* from(void* held) { return static_cast<Held*>(held); }
};

struct Function {
  void (*target)();
  void* (*call)(void (*target)(), void** arguments);
  bool translates_errors;
};

template <typename Result, typename... Parameters>
struct Signature {
  using Target = Result (*)(Parameters...);

  template <size_t... I>
  static void* unpack(Target target, void** arguments, std::index_sequence<I...>) {
    if constexpr (std::is_void_v<Result>) {
      target(Passing<Parameters>::from(arguments[I])...);
      return to_python(converter<void>(), nullptr);
    } else {
      const auto& result = target(Passing<Parameters>::from(arguments[I])...);
      return to_python(converter<std::decay_t<Result>>(), &result);
    }
  }
  static void* call(void (*target)(), void** arguments) {
    return unpack(reinterpret_cast<Target>(target), arguments, std::index_sequence_for<Parameters...>());
  }

  Target target;
  bool translates_errors;
};

template <typename Result, typename... Parameters>
Signature<Result, Parameters...> wrap_pybind_function(Result (&target)(Parameters...)) {
  return {target, true};
}

struct NoneValue {};

// Stands in for py::arg.
struct NamedArgument {
  explicit NamedArgument(const char* name) : kj_name(name) {}
  template <typename T>
  NamedArgument operator=(const T& value) const { return {kj_name, to_python(converter<T>(), &value)}; }
  NamedArgument operator=(NoneValue) const { return {kj_name, to_python(converter<void>(), nullptr)}; }
  NamedArgument operator=(std::nullopt_t) const { return *this = NoneValue(); }
#ifdef KJ_STRING
  template <size_t N>
  NamedArgument operator=(const char (&text)[N]) const { return *this = std::string(text); }
#endif
  const char* kj_name;
  void* kj_default = nullptr;  // a Python object

 private:
  NamedArgument(const char* name, void* value) : kj_name(name), kj_default(value) {}
};

// What follows the function in a `def`: its documentation, and the names of its parameters.
struct Annotation {
  Annotation(const char* doc) : text(doc), is_doc(true) {}
  Annotation(const NamedArgument& named) : text(named.kj_name), default_value(named.kj_default) {}
  const char* text;
  void* default_value = nullptr;
  bool is_doc = false;
};

struct ModuleDoc {
  void operator=(const char* text) const;
  void* kj_module;
};

struct Module {
  template <typename Result, typename... Parameters, typename... Extras>
  Module& def(const char* name, Signature<Result, Parameters...> function, const Extras&... extras) {
    constexpr size_t named = (0 + ... + std::is_same_v<Extras, NamedArgument>);
    static_assert(named == 0 || named == sizeof...(Parameters));
    const Function erased{reinterpret_cast<void (*)()>(function.target), function.call, function.translates_errors};
    add(name, erased, converter<std::decay_t<Result>>(), {&converter<typename Passing<Parameters>::Held>()...},
        {extras...});
    return *this;
  }
  template <typename Result, typename... Parameters, typename... Extras>
  Module& def(const char* name, Result (*target)(Parameters...), const Extras&... extras) {
    return def(name, Signature<Result, Parameters...>{target, false}, extras...);
  }
  // Takes a lambda that captures nothing, since only that converts to a pointer.
  template <typename Lambda, typename = decltype(&Lambda::operator()), typename... Extras>
  Module& def(const char* name, Lambda target, const Extras&... extras) {
    return def(name, +target, extras...);
  }
  ModuleDoc doc() const { return {kj_module}; }
  void add(const char* name, Function, const Converter& result, std::initializer_list<const Converter*>,
           std::initializer_list<Annotation>);
  void* kj_module;
};

void* make_module(const char* name, void (*define)(Module&));

}  // namespace kj

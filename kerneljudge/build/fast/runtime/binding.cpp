// Binds a function whose types are known only when it is loaded. pybind11 itself still converts each argument,
// chooses among overloads and words the errors.
#include <torch/extension.h>

#include "convert.h"
#include "kj/binding.h"

namespace pybind11::detail {

template <typename Fast, typename Real>
struct stand_in_caster {
  PYBIND11_TYPE_CASTER(Fast, make_caster<Real>::name);
  make_caster<Real> inner;  // owns what an IntArrayRef points to

  bool load(handle source, bool convert) {
    if (!inner.load(source, convert)) return false;
    value = kj::fast(cast_op<Real&>(inner));
    return true;
  }
  static handle cast(const Fast& source, return_value_policy policy, handle parent) {
    return make_caster<Real>::cast(kj::real(source), policy, parent);
  }
};
template <>
struct type_caster<kj::Tensor> : stand_in_caster<kj::Tensor, at::Tensor> {};
template <>
struct type_caster<kj::IntArrayRef> : stand_in_caster<kj::IntArrayRef, at::IntArrayRef> {};

}  // namespace pybind11::detail

namespace kj {

struct Converter {
  std::string as_parameter, as_result;
  std::shared_ptr<void> (*load)(py::handle, bool convert);
  py::handle (*cast)(const void*);
};

namespace {

template <typename T>
Converter make_converter() {
  if constexpr (std::is_void_v<T>) {
    return {"", "None", nullptr, [](const void*) { return py::none().release(); }};
  } else {
    using Caster = py::detail::make_caster<T>;
    auto load = [](py::handle source, bool convert) -> std::shared_ptr<void> {
      auto held = std::make_shared<std::pair<Caster, T>>();
      if (!held->first.load(source, convert)) return nullptr;
      held->second = py::detail::cast_op<T>(std::move(held->first));
      return {held, &held->second};
    };
    auto cast = [](const void* value) {
      return Caster::cast(*static_cast<const T*>(value), py::return_value_policy::copy, {});
    };
    return {py::detail::argument_loader<T>::arg_names.text, Caster::name.text, load, cast};
  }
}

struct Bound {
  Function function;
  std::vector<const Converter*> parameters;
};

py::handle dispatch(py::detail::function_call& call) {
  const auto& [function, parameters] = *static_cast<const Bound*>(call.func.data[0]);
  std::vector<std::shared_ptr<void>> held;
  std::vector<void*> arguments;
  for (size_t i = 0; i < parameters.size(); ++i) {
    held.push_back(parameters[i]->load(call.args[i], call.args_convert[i]));
    if (!held.back()) return PYBIND11_TRY_NEXT_OVERLOAD;
    arguments.push_back(held.back().get());
  }
  auto run = [&function = function, &arguments] { return function.call(function.target, arguments.data()); };
  if (!function.translates_errors) return static_cast<PyObject*>(run());
  HANDLE_TH_ERRORS
  return static_cast<PyObject*>(run());
  END_HANDLE_TH_ERRORS_PYBIND
}

struct BoundFunction : py::cpp_function {
  BoundFunction(py::handle module, const char* name, Bound* bound, const std::string& signature,
                std::initializer_list<Annotation> annotations) {
    auto record = make_function_record();
    record->name = const_cast<char*>(name);
    record->scope = module;
    const py::object earlier = py::getattr(module, name, py::none());
    record->sibling = earlier;
    record->impl = dispatch;
    record->data[0] = bound;  // lives as long as the process, as a module's functions do
    record->nargs_pos = bound->parameters.size();
    for (const Annotation& each : annotations) {
      if (each.is_doc) {
        record->doc = const_cast<char*>(each.text);
      } else if (each.default_value) {
        const py::arg_v named(each.text, py::handle(static_cast<PyObject*>(each.default_value)));
        py::detail::process_attribute<py::arg_v>::init(named, record.get());
      } else {
        py::detail::process_attribute<py::arg>::init(py::arg(each.text), record.get());
      }
    }
    const std::type_info* const no_types[] = {nullptr};
    initialize_generic(std::move(record), signature.c_str(), no_types, bound->parameters.size());
  }
};

}  // namespace

#define KJ_CONVERTS(...)                                          \
  template <>                                                     \
  const Converter& converter<__VA_ARGS__>() {                     \
    static const Converter made = make_converter<__VA_ARGS__>();  \
    return made;                                                  \
  }
#include "kj/convertible.inc"

void* to_python(const Converter& converter, const void* value) { return converter.cast(value).ptr(); }

void ModuleDoc::operator=(const char* text) const { static_cast<py::module_*>(kj_module)->doc() = text; }

void Module::add(const char* name, Function function, const Converter& result,
                 std::initializer_list<const Converter*> parameters, std::initializer_list<Annotation> annotations) {
  std::string listed;
  for (const Converter* parameter : parameters) listed += (listed.empty() ? "" : ", ") + parameter->as_parameter;
  auto& module = *static_cast<py::module_*>(kj_module);
  const std::string signature = "(" + listed + ") -> " + result.as_result;
  const BoundFunction bound(module, name, new Bound{function, parameters}, signature, annotations);
  module.add_object(name, bound, true);
}

void* make_module(const char* name, void (*define)(Module&)) {
  auto module = py::module_::create_extension_module(name, nullptr, new PyModuleDef());
  Module handle{&module};
  define(handle);
  return module.release().ptr();
}

}  // namespace kj

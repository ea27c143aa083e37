#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include "api/python/bindings.hpp"
#include "common/base/error.hpp"
#include "common/base/os/files.hpp"
#include "kernels/compiler/clang.hpp"

namespace dicemill {
namespace {

/// The classes are Python's, so that code which never loads this module can use them too.
void raise_in_python(const char* kind, const std::exception& error) {
  const nb::object raised = nb::module_::import_("dicemill.errors")
                                .attr(kind)
                                .attr("from_core")(python_text(error.what()));
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void translate_exception(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_in_python("InputError", error);
  } catch (const Error& error) {
    raise_in_python("Error", error);
  }
}

/// A forked child has a copy of it, and must leave the folder to its parent.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove(); }

  [[nodiscard]] fs::path path() const { return path_; }
  void remove() {
    if (getpid() != owner_) static_cast<void>(folder_.release());
    folder_.reset();
  }

 private:
  pid_t owner_ = getpid();
  std::unique_ptr<TemporaryDirectory> folder_ = std::make_unique<TemporaryDirectory>();
  fs::path path_ = folder_->path();
};

}  // namespace

nb::str python_text(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

}  // namespace dicemill

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace dicemill;
  // A result that a user's global holds outlives the module, and is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  module.attr("version") = DICEMILL_VERSION;
  module.def("set_default_clang", set_default_clang);
  nb::class_<TemporaryFolder>(module, "TemporaryFolder")
      .def(nb::init<>())
      .def_prop_ro("path", &TemporaryFolder::path)
      .def("remove", &TemporaryFolder::remove);
  bind_jobs(module);
  bind_results(module);
  bind_farm(module);
  bind_tasks(module);
}

#include "kernels/cpu/model_object.hpp"

#include <dlfcn.h>

#include "common/base/error.hpp"

namespace dicemill {

ModelObject::ModelObject(const fs::path& file) {
  void* library = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load the model: {}", dlerror());
  library_.reset(library, dlclose);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) throw Error("cannot load the model: it has no {}", name);
  };
  find(choose_points, "dm_choose_points");
  find(place_points, "dm_place_points");
  find(evaluate, "dm_evaluate");
  find(sum_outputs, "dm_sum_outputs");
  evaluate_strip = reinterpret_cast<decltype(evaluate_strip)>(dlsym(library, "dm_evaluate_strip"));
}

}  // namespace dicemill

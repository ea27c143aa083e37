#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

// The parts of the module dicemill._core. dicemill/_core.pyi states what each adds.

namespace dicemill {

namespace nb = nanobind;

void bind_jobs(nb::module_& module);
void bind_results(nb::module_& module);
void bind_farm(nb::module_& module);
void bind_tasks(nb::module_& module);

/// Bytes that are not UTF-8, as in a path or in what a program printed, are replaced.
nb::str python_text(std::string_view text);

}  // namespace dicemill

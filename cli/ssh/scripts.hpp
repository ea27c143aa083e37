#pragma once

namespace dicemill {

/// The texts of bundle.sh and on_host.sh.
extern const char* const bundle_script;
extern const char* const on_host_script;

}  // namespace dicemill

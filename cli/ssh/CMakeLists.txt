dicemill_part(ssh USES protocol)

# The program carries the shell scripts that make a bundle and that run on each host.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bundle.sh on_host.sh)
file(READ bundle.sh bundle)
file(READ on_host.sh on_host)
file(CONFIGURE OUTPUT embedded_scripts.cpp @ONLY CONTENT [[
#include "cli/ssh/scripts.hpp"

const char* const dicemill::bundle_script = R"embedded(@bundle@)embedded";
const char* const dicemill::on_host_script = R"embedded(@on_host@)embedded";
]])
target_sources(dicemill_ssh PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_scripts.cpp)

# Any copy of the program looks for a bundle's libraries beside itself. Unlike LD_LIBRARY_PATH, that
# does not reach users' programs, and unlike a RUNPATH, an RPATH also finds the libraries' own. It is
# given in a file because generators differ in how they escape a dollar sign.
file(CONFIGURE OUTPUT rpath.flags CONTENT "--disable-new-dtags -rpath $ORIGIN/../lib/dicemill/bundled")
target_link_options(dicemill_ssh INTERFACE LINKER:@${CMAKE_CURRENT_BINARY_DIR}/rpath.flags)

# `pip install` of the source installs no system package, and CMake would stop at the first one that
# is missing. This names them all beforehand. It only warns, since they may be there under other names.
execute_process(COMMAND bash -c "source scripts/packages.sh && missing_packages libraries | xargs"
  WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/..
  OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
if(missing)
  message(WARNING "Building Dicemill from its source needs a C++ compiler and some libraries. "
    "If this build fails, install them. On Debian or Ubuntu:\n"
    "  sudo apt install ${missing} python3-dev\n"
    "Without root, install a wheel that scripts/wheel has made on another machine. That needs none of them.")
endif()

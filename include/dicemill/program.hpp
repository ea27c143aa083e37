#pragma once

// The `dicemill` program that the library starts its helpers from. The CMake package defines this
// as the one that was installed with the library.
#ifndef DICEMILL_INSTALLED_PROGRAM
#define DICEMILL_INSTALLED_PROGRAM "dicemill"
#endif

"""What runs on a worker. It imports nothing from the rest of Dicemill, which does not travel."""

# common/base/shipped_names.hpp says what is special about this folder.
RUNTIME = ".dicemill-runtime"
FUNCTION_FILE = "function.pickle"

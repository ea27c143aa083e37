// What the sanitizers need to know in every process, even one with an empty environment. The
// presets' linker flags pull this file in.

// NOLINTBEGIN(bugprone-reserved-identifier)

// Models crash on purpose in the tests, and their signals must be seen as they are.
#define DICEMILL_LEAVE_SIGNALS "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0"

extern "C" const char* __asan_default_options() { return DICEMILL_LEAVE_SIGNALS; }
extern "C" const char* __tsan_default_options() {
  return DICEMILL_LEAVE_SIGNALS ":halt_on_error=1";
}

// These libraries are not instrumented, so their own synchronisation cannot be seen.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libzmq.so\nrace:libzmq.so\ncalled_from_lib:libsodium.so\n"
         "signal:libncursesw.so\n"
         "race:libpocl\ndeadlock:libpocl\nmutex:libpocl\n";
}

// PoCL never frees its compiler.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
extern "C" const char* __lsan_default_options() { return "print_suppressions=0"; }

// NOLINTEND(bugprone-reserved-identifier)

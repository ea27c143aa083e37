#include "kernels/compiler/toolchain.hpp"

#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/model_cache.hpp"

namespace dicemill {
namespace {

Words target_flags(const std::string& level) {
  if (level == "aarch64") return {"--target=aarch64-linux-gnu"};
  return {"--target=x86_64-linux-gnu", "-march=" + level, "-mprefer-vector-width=512",
          "-fstack-clash-protection"};
}

Clang start_linker(const std::string& level, const Words& files, int side) {
  if (is_clang_in_zig())
    return {Clang::Lld{}, Words{"-shared", "--eh-frame-hdr", "-z", "defs"} + files, side};
  const Words flags = {target_flags(level).front(), "-shared", "-nostdlib", "-fuse-ld=lld",
                       "-Wl,-z,defs"};
  return Clang(flags + files, side);
}

}  // namespace

Words compile_flags(const std::string& level) {
  return target_flags(level) +
         Words{"-c", "-w", "-O2", "-std=gnu17", "-fPIC", "-fvisibility=hidden", "-ffreestanding",
               "-nostdinc", "-fno-stack-protector", "-fno-math-errno", "-ffp-contract=off",
               // Pin down what C leaves to the machine or the optimiser.
               "-fsigned-char", "-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops"};
}

Words input_flags() { return {"-I", portable_folder(), "-"}; }

std::string printed_by(const Words& arguments, std::string_view input) {
  Clang clang(arguments);
  clang.feed(input).finish_or_throw();
  return clang.output().text();
}

fs::path cached_object(const Words& arguments, std::string_view input) {
  // Clang can seek in its standard output only if it opens that by name.
  const Words all = arguments + Words{"-fno-temp-file", "-o", "/proc/self/fd/1"};
  return cached_file(cache_key(all, {input}), [&] { return printed_by(all, input); });
}

SharedLibrary compile_and_link(const std::string& level, const Words& flags, std::string_view text,
                               const std::function<Words()>& others) {
  // The linker reads the object from a pipe, so that it can load while the compiler works.
  Pipe object;
  Clang compiler(flags + Words{"-o", "-", "-x", "c"} + input_flags(), -1, object.write_end.get());
  object.write_end = Descriptor();
  compiler.feed(text);

  const Words files = (others ? others() : Words{}) + Words{Clang::side_file, "-o", "-"};
  Clang linker = start_linker(level, files, object.read_end.get());
  object.read_end = Descriptor();

  // A compiler that was killed explains everything. Otherwise the linker is asked first, because a
  // missing linker breaks the compiler's pipe, while a compiler that fails only leaves it empty.
  compiler.finish();
  linker.finish_or_throw();
  compiler.finish_or_throw();
  return {linker.output().text(), compiler.messages().text()};
}

}  // namespace dicemill

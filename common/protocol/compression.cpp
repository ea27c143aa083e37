#include "common/protocol/compression.hpp"

#include <zstd.h>

#include <memory>

#include "common/protocol/codec.hpp"

namespace dicemill::wire {

bool compress(std::string& bytes) {
  constexpr int fastest_level = 1;
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string packed(bytes.size(), '\0');
  const std::size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(),
                                             bytes.data(), bytes.size(), fastest_level);
  if (ZSTD_isError(size) != 0 || size >= bytes.size()) return false;
  bytes.assign(packed, 0, size);
  return true;
}

std::string decompress(const std::string& bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // "Unknown" and "damaged" are sizes above any limit.
  const auto claimed = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (claimed > chunk_size) throw Malformed("bad size of compressed bytes");
  std::string plain(claimed, '\0');
  if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), bytes.data(), bytes.size()) !=
      plain.size()) {
    throw Malformed("bad compressed bytes");
  }
  return plain;
}

}  // namespace dicemill::wire

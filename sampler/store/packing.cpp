#include "sampler/store/packing.hpp"

#include <zstd.h>

#include <memory>

#include "common/base/error.hpp"

namespace dicemill {

void Packer::planes(std::string_view items, std::size_t item_size) {
  const std::uint64_t count = items.size() / item_size;
  number(count);
  bytes_.resize(bytes_.size() + items.size());
  char* next = bytes_.data() + bytes_.size() - items.size();
  for (std::size_t plane = 0; plane < item_size; ++plane) {
    for (std::size_t item = 0; item < count; ++item) *next++ = items[item * item_size + plane];
  }
}

std::string Packer::finish() const {
  const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                        ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  // Left unset, so that the pages which stay unused cost no memory.
  const std::size_t room = ZSTD_compressBound(bytes_.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(room);
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.get(), room, bytes_.data(), bytes_.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  return {frame.get(), size};
}

// As a stream, since a damaged frame may claim any size.
Unpacker::Unpacker(std::string_view frame) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  std::string buffer(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer in{frame.data(), frame.size(), 0};
  for (std::size_t wanted = 1; wanted != 0;) {
    ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
    wanted = ZSTD_decompressStream(context.get(), &out, &in);
    const bool is_cut_short = wanted != 0 && in.pos == in.size && out.pos < out.size;
    if (ZSTD_isError(wanted) != 0 || is_cut_short) throw Error("fails its checksum");
    bytes_.append(buffer.data(), out.pos);
  }
  if (in.pos != in.size) throw Error("fails its checksum");
}

std::string_view Unpacker::take(std::uint64_t count, std::size_t item_size) {
  if (count > (bytes_.size() - next_) / item_size) throw Error("is cut short");
  const std::string_view taken = std::string_view(bytes_).substr(next_, count * item_size);
  next_ += taken.size();
  return taken;
}

void Unpacker::interleave(std::string_view planes, std::size_t item_size, char* items) {
  const std::size_t count = planes.size() / item_size;
  const char* next = planes.data();
  for (std::size_t plane = 0; plane < item_size; ++plane) {
    for (std::size_t item = 0; item < count; ++item) items[item * item_size + plane] = *next++;
  }
}

}  // namespace dicemill

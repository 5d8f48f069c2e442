// Reads any part of a plain or bgzip file. The SAM specification, section 4.1, defines the blocks.
#include "io/seekable_file.h"

#include <covey/error.h>
#include <fmt/core.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <span>
#include <string_view>
#include <utility>

namespace covey::io {
namespace {

constexpr std::int64_t kBgzipHeadBytes = 18;  ///< The last two are the block's size, less one.
constexpr std::int64_t kBgzipTailBytes = 4;   ///< The size of its content.
constexpr std::int64_t kBgzipMostContent = 1 << 16;

bool is_bgzip_head(std::string_view head) {
  using namespace std::string_view_literals;
  return std::ssize(head) == kBgzipHeadBytes && head.starts_with("\x1F\x8B\x08\x04") &&
         head.substr(12, 4) == "BC\x02\0"sv;
}

std::int64_t bgzip_number(std::string_view bytes) {
  std::int64_t number = 0;
  for (std::size_t i = bytes.size(); i > 0; --i)
    number = number * 256 + static_cast<unsigned char>(bytes[i - 1]);
  return number;
}

std::string bytes_from_here(const Descriptor& descriptor, std::int64_t most,
                            const std::filesystem::path& file) {
  std::string bytes(most, '\0');
  bytes.resize(read_bytes(descriptor, std::as_writable_bytes(std::span(bytes)), file));
  return bytes;
}

}  // namespace

bool SeekableFile::can_read(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  const std::string head = bytes_from_here(open_for_reading(file), kBgzipHeadBytes, file);
  return !head.starts_with("\x1F\x8B") || is_bgzip_head(head);
}

SeekableFile::SeekableFile(std::filesystem::path file)
    : file_(std::move(file)), descriptor_(open_for_reading(file_)) {
  const bool is_packed = is_bgzip_head(bytes_from_here(descriptor_, kBgzipHeadBytes, file_));
  size_ = lseek(descriptor_.number(), 0, SEEK_END);
  if (size_ < 0) throw_file_error(file_, "seek", errno);
  if (is_packed) list_blocks();
}

std::string SeekableFile::read(std::int64_t offset, std::int64_t count) {
  if (offset < 0 || count < 0 || count > size_ - offset) fail();
  if (blocks_.empty()) return read_packed(offset, count);
  std::string bytes;
  while (std::ssize(bytes) < count) {
    const std::int64_t at = offset + std::ssize(bytes);
    const Block& block = *(std::ranges::upper_bound(blocks_, at, {}, &Block::offset) - 1);
    if (&block != unpacked_block_) unpack(block);
    bytes.append(unpacked_, at - block.offset, count - bytes.size());
  }
  return bytes;
}

void SeekableFile::list_blocks() {
  const std::int64_t packed_end = std::exchange(size_, 0);
  for (std::int64_t at = 0; at < packed_end;) {
    const std::string head = read_packed(at, kBgzipHeadBytes);
    const std::int64_t packed_size = bgzip_number(head.substr(kBgzipHeadBytes - 2)) + 1;
    if (!is_bgzip_head(head) || packed_size < kBgzipHeadBytes + kBgzipTailBytes) fail();
    const std::int64_t size =
        bgzip_number(read_packed(at + packed_size - kBgzipTailBytes, kBgzipTailBytes));
    if (size > kBgzipMostContent) fail();
    if (size > 0) blocks_.push_back({size_, size, at, packed_size});
    size_ += size;
    at += packed_size;
  }
}

void SeekableFile::unpack(const Block& block) {
  const std::string packed = read_packed(block.packed_offset, block.packed_size);
  unpacked_block_ = nullptr;
  unpacked_.resize(block.size);
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(unpacked_.data());
  stream.avail_out = static_cast<uInt>(unpacked_.size());
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  if (!is_whole) fail();
  unpacked_block_ = &block;
}

std::string SeekableFile::read_packed(std::int64_t offset, std::int64_t count) const {
  if (lseek(descriptor_.number(), offset, SEEK_SET) < 0) throw_file_error(file_, "seek", errno);
  std::string bytes = bytes_from_here(descriptor_, count, file_);
  if (std::ssize(bytes) < count) fail();
  return bytes;
}

void SeekableFile::fail() const {
  throw InputError(fmt::format("{}: the file is truncated or damaged", file_.string()));
}

}  // namespace covey::io

// Streams the bytes of a file or pipe, plain or gzipped.
#include "io/byte_reader.h"

#include <covey/error.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cerrno>
#include <deque>
#include <new>
#include <utility>

#include "io/data_paths.h"
#include "io/limits.h"

namespace covey::io {
namespace {

struct Container {
  std::string_view magic;
  std::string_view advice;
};

constexpr std::array kContainers = std::to_array<Container>({
    {"BZh91AY&SY", "is compressed with bzip2; unpack it, or use gzip"},
    {"\xFD\x37zXZ", "is compressed with xz; unpack it, or use gzip"},
    {"\x28\xB5\x2F\xFD", "is compressed with zstd; unpack it, or use gzip"},
    {"PK\x03\x04", "is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "is an Office document; save the sheet as CSV"},
});

/// bgzip marks its members with the extra field "BC".
bool is_bgzip(std::string_view start) {
  return start.size() >= 14 && start[3] == '\x04' && start.substr(12, 2) == "BC";
}

Descriptor open_file_or_input(const std::filesystem::path& file) {
  if (!is_standard_input(file)) return open_for_reading(file);
  Descriptor copy(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!copy.is_open()) throw_file_error(shown_path(file), "read", errno);
  return copy;
}

}  // namespace

// gzread() is not used because it ignores, in silence, whatever follows the last good member.
struct ByteReader::Gzip {
  Gzip() {
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() { inflateEnd(&stream); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  z_stream stream{};
  std::deque<std::string> blocks;  ///< The first is the one that was last given out.
  std::int64_t packed = 0;         ///< The bytes so far, of all members.
  std::int64_t unpacked = 0;
  bool bgzip = false;
  bool may_end = false;  ///< Whether a whole file could end here.
  bool in_member = true;
};

ByteReader::ByteReader(const std::filesystem::path& file, Growth growth)
    : name_(shown_path(file)),
      growth_(growth),
      descriptor_(open_file_or_input(file)),
      block_(kBlockSize, '\0') {
  refill();
  if (unread_.empty() && is_standard_input(file)) {
    fail("nothing came; it can be read only once, so only one path can be -");
  }
  for (const Container& container : kContainers) {
    if (unread_.starts_with(container.magic)) fail(fmt::format("the file {}", container.advice));
  }
  if (unread_.starts_with("\x1F\x8B")) {
    gzip_ = std::make_unique<Gzip>();
    gzip_->bgzip = is_bgzip(unread_);
  }
}

ByteReader::~ByteReader() = default;

std::string_view ByteReader::next() {
  if (!gzip_) {
    refill();
    return std::exchange(unread_, {});
  }
  if (!gzip_->blocks.empty()) gzip_->blocks.pop_front();
  if (gzip_->blocks.empty()) inflate_ahead();
  return gzip_->blocks.front();
}

void ByteReader::refill() {
  if (!unread_.empty() || ended_) return;
  const std::size_t size =
      read_bytes(descriptor_, std::as_writable_bytes(std::span(block_)), name_);
  unread_ = {block_.data(), size};
  ended_ = size < block_.size();
}

// Text that grows too fast is held back until it proves harmless. Parsing takes many times the time
// and memory of inflating, so a bomb is refused before any of it is parsed.
void ByteReader::inflate_ahead() {
  std::deque<std::string>& blocks = gzip_->blocks;
  do {
    if (std::cmp_greater(blocks.size() * kBlockSize, kFreelyUnpackedBytes)) {
      fail(fmt::format(
          "the gzip data passes {} MiB at more than {} times its packed size, which is the limit; "
          "if the file is sound, unpack it first",
          kFreelyUnpackedBytes / kMebibyte, kMaxUnpackRatio));
    }
    blocks.push_back(inflate_block());
  } while (growth_ == Growth::limited && blocks.back().size() == kBlockSize &&
           gzip_->unpacked > kMaxUnpackRatio * gzip_->packed);
}

std::string ByteReader::inflate_block() {
  std::string output(kBlockSize, '\0');
  z_stream& stream = gzip_->stream;
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = kBlockSize;
  while (stream.avail_out > 0) {
    refill();
    if (unread_.empty()) {
      if (!gzip_->may_end) fail("the gzip data ends early; the file is truncated");
      break;
    }
    // Tape and block devices pad a file with zeros.
    if (!gzip_->in_member && unread_.front() == '\0') {
      unread_.remove_prefix(1);
      continue;
    }
    stream.next_in = reinterpret_cast<const Bytef*>(unread_.data());
    stream.avail_in = static_cast<uInt>(unread_.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    gzip_->packed += std::ssize(unread_) - stream.avail_in;
    unread_.remove_prefix(unread_.size() - stream.avail_in);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      fail(fmt::format("the gzip data is damaged ({})", stream.msg ? stream.msg : zError(status)));
    }
    gzip_->in_member = status == Z_OK;
    // bgzip closes a file with an empty member, which shows up a cut between two members.
    gzip_->may_end = !gzip_->in_member && (!gzip_->bgzip || stream.total_out == 0);
    if (!gzip_->in_member) inflateReset(&stream);
  }
  output.resize(kBlockSize - stream.avail_out);
  gzip_->unpacked += std::ssize(output);
  return output;
}

void ByteReader::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", name_, cause));
}

}  // namespace covey::io

// Takes arrays out of NumPy's .npz files, which are zip archives.
#include "io/sets/npz.h"

#include <covey/error.h>
#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "io/limits.h"

namespace covey::io {
namespace {

struct ZipMember {
  std::string name{};
  std::uint64_t method = 0;
  std::uint64_t crc = 0;
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t header = 0;  ///< Where its own header starts.
};

/// The offsets are those of PKWARE's APPNOTE.TXT, section 4.3.
class ZipArchive {
 public:
  explicit ZipArchive(const std::filesystem::path& file) : file_(file), bytes_(map_file(file)) {}

  std::vector<ZipMember> members() const {
    const std::string_view text = bytes_.text();
    const std::size_t tail = text.size() - std::min<std::size_t>(text.size(), 1 << 17);
    const std::size_t found = text.substr(tail).rfind("PK\x05\x06");
    if (found == std::string_view::npos) fail();
    const std::uint64_t end = tail + found;
    std::uint64_t at = number(end + 16, 4);
    if (at == kIn64Bits) at = number(number(end - 12, 8) + 48, 8);

    std::vector<ZipMember> all;
    while (part(at, 4) == "PK\x01\x02") {
      ZipMember member{.name = std::string(part(at + 46, number(at + 28, 2))),
                       .method = number(at + 10, 2),
                       .crc = number(at + 16, 4),
                       .size = number(at + 24, 4),
                       .packed_size = number(at + 20, 4),
                       .header = number(at + 42, 4)};
      const std::uint64_t extras = at + 46 + member.name.size();
      const std::uint64_t extras_end = extras + number(at + 30, 2);
      for (auto extra = extras; extra < extras_end; extra += 4 + number(extra + 2, 2)) {
        if (number(extra, 2) == 1) widen(member, extra + 4);
      }
      at = extras_end + number(at + 32, 2);
      if (member.name.ends_with(".npy")) all.push_back(std::move(member));
      if (std::ssize(all) > kMaxArchiveArrays) {
        throw InputError(
            fmt::format("{}: the archive holds more than the limit of {} arrays; join the rows in "
                        "one with numpy.stack",
                        file_.string(), kMaxArchiveArrays));
      }
    }
    return all;
  }

  Bytes unpack(const ZipMember& member, std::int64_t enough) const {
    const std::uint64_t start =
        member.header + 30 + number(member.header + 26, 2) + number(member.header + 28, 2);
    const std::string_view packed = part(start, member.packed_size);
    if (member.method != 0 && member.method != Z_DEFLATED) fail();
    Bytes bytes = bytes_.from(static_cast<std::int64_t>(start));
    bytes.size = std::ssize(packed);
    if (member.method == Z_DEFLATED) bytes = inflated(packed, enough);
    const auto* const data = reinterpret_cast<const Bytef*>(bytes.data.get());
    if (bytes.size < enough && crc32_z(0, data, bytes.size) != member.crc) fail();
    return bytes;
  }

  [[noreturn]] void fail() const {
    throw InputError(
        fmt::format("{}: the archive is truncated or damaged, or is not NumPy's", file_.string()));
  }

 private:
  static constexpr std::uint64_t kIn64Bits = 0xFFFFFFFF;

  std::string_view part(std::uint64_t start, std::uint64_t size) const {
    const std::string_view text = bytes_.text();
    if (start > text.size() || size > text.size() - start) fail();
    return text.substr(start, size);
  }

  std::uint64_t number(std::uint64_t start, std::uint64_t size) const {
    const std::string_view digits = part(start, size);
    std::uint64_t value = 0;
    while (size-- > 0) value = value << 8U | static_cast<unsigned char>(digits[size]);
    return value;
  }

  void widen(ZipMember& member, std::uint64_t at) const {
    for (std::uint64_t* field : {&member.size, &member.packed_size, &member.header}) {
      if (*field != kIn64Bits) continue;
      *field = number(at, 8);
      at += 8;
    }
  }

  Bytes inflated(std::string_view packed, std::int64_t enough) const {
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
    Spool spool;
    std::vector<std::byte> block(1 << 16);
    for (int status = Z_OK; status == Z_OK && std::cmp_less(stream.total_out, enough);) {
      stream.next_in = reinterpret_cast<const Bytef*>(packed.data()) + stream.total_in;
      stream.avail_in = static_cast<uInt>(std::min(packed.size() - stream.total_in, block.size()));
      stream.next_out = reinterpret_cast<Bytef*>(block.data());
      stream.avail_out = static_cast<uInt>(block.size());
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) fail();
      spool.append(std::span(block).first(block.size() - stream.avail_out));
    }
    return std::move(spool).finish();
  }

  std::filesystem::path file_;
  Bytes bytes_;
};

}  // namespace

std::vector<std::string> npz_members(const std::filesystem::path& archive) {
  std::vector<std::string> names;
  for (ZipMember& member : ZipArchive(archive).members()) names.push_back(std::move(member.name));
  return names;
}

Bytes read_npz_member(const std::filesystem::path& archive, const std::string& member,
                      std::int64_t enough) {
  const ZipArchive zip(archive);
  for (const ZipMember& found : zip.members()) {
    if (found.name == member) return zip.unpack(found, enough);
  }
  zip.fail();
}

}  // namespace covey::io

// Arrays as IDX and NumPy files store them.
#include "io/sets/arrays.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "io/byte_reader.h"
#include "io/failed_download.h"
#include "io/float16.h"
#include "io/limits.h"
#include "io/sets/npz.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::string_view kNumpyMagic = "\x93NUMPY";
constexpr std::int64_t kEnoughForHeader = 2 * kMaxNumpyHeaderBytes;

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8U | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

std::optional<ElementType> idx_type(char code) {
  switch (code) {
    case 0x08:
      return ElementType{'u', 1, true};
    case 0x09:
      return ElementType{'i', 1, true};
    case 0x0B:
      return ElementType{'i', 2, true};
    case 0x0C:
      return ElementType{'i', 4, true};
    case 0x0D:
      return ElementType{'f', 4, true};
    case 0x0E:
      return ElementType{'f', 8, true};
    default:
      return std::nullopt;
  }
}

/// Takes the next bytes of the header off the array.
std::string_view take_header(StoredArray& array, std::int64_t size) {
  if (size > array.bytes.size) array.fail("the file ends within its header; it is truncated");
  const std::string_view taken = array.bytes.text().substr(0, size);
  array.bytes = array.bytes.from(size);
  return taken;
}

void parse_idx_header(StoredArray& array) {
  const std::string_view magic = take_header(array, 4);
  array.type = *idx_type(magic[2]);
  for (char axis = 0; axis < magic[3]; ++axis) {
    array.shape.push_back(static_cast<std::int64_t>(unsigned_from(take_header(array, 4), true)));
  }
}

/// What follows a key of the Python dictionary in a NumPy header.
std::string_view after_key(const StoredArray& array, std::string_view header,
                           std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) array.fail(fmt::format("the header has no {}", key));
  return trim(header.substr(colon + 1));
}

/// `text` opens with a type such as '<f4'.
ElementType numpy_type(const StoredArray& array, std::string_view text) {
  text = text.substr(0, text.find_first_of(",}"));
  std::int32_t size = 0;
  if (text.size() > 4) std::from_chars(text.data() + 3, text.data() + text.size(), size);
  if (size > 0) {
    const ElementType type{text[2], (text[2] == 'U' ? 4 : 1) * std::int64_t{size}, text[1] == '>'};
    const bool is_number =
        type.kind == 'b' || type.kind == 'u' || type.kind == 'i' || (type.kind == 'f' && size > 1);
    if (type.is_text() || (is_number && (size == 1 || size == 2 || size == 4 || size == 8))) {
      return type;
    }
  }
  array.fail(
      fmt::format("the array holds {}, not plain numbers; save it after .astype(\"float32\")",
                  text.find("|O") == 1    ? "pickled Python objects"
                  : text.starts_with('[') ? "records"
                                          : "the type " + printable(text)));
}

/// Returns whether the first axis is the contiguous one.
bool parse_numpy_header(StoredArray& array) {
  const char version = take_header(array, 8)[6];
  const std::uint64_t size = unsigned_from(take_header(array, version == 1 ? 2 : 4), false);
  if (size > kMaxNumpyHeaderBytes) {
    array.fail(
        fmt::format("the header claims {} bytes, and the limit is {}; unless the file is damaged, "
                    "save a plain array of numbers",
                    size, kMaxNumpyHeaderBytes));
  }
  const std::string_view header = take_header(array, static_cast<std::int64_t>(size));
  array.type = numpy_type(array, after_key(array, header, "descr"));
  std::string_view sizes = after_key(array, header, "shape");
  sizes = sizes.substr(0, sizes.find(')'));
  for (const char *next = sizes.data(), *end = next + sizes.size(); next != end;) {
    if (is_digit(*next)) {
      const auto [after, error] = std::from_chars(next, end, array.shape.emplace_back());
      if (error != std::errc()) array.fail("the header is damaged");
      next = after;
    } else {
      ++next;
    }
  }
  return after_key(array, header, "fortran_order").starts_with("True");
}

/// At least `enough` bytes of the array's file, or all, unpacked.
Bytes load_array_file(const Source& source, std::int64_t enough) {
  if (!source.member.empty()) return read_npz_member(source.path, source.member, enough);
  Bytes bytes = map_file(source.path);
  if (!bytes.text().starts_with("\x1F\x8B")) return bytes;
  ByteReader reader(source.path);
  Spool spool;
  while (enough > 0) {
    const std::string_view block = reader.next();
    if (block.empty()) break;
    spool.append(std::as_bytes(std::span(block)));
    enough -= std::ssize(block);
  }
  return std::move(spool).finish();
}

/// Returns the array, and the bytes that its elements should take.
std::pair<StoredArray, std::int64_t> open_array(const Source& source, std::int64_t enough) {
  StoredArray array{.name = source.name(), .bytes = load_array_file(source, enough)};
  if (!opens_array(array.bytes.text())) {
    const std::string_view cause = failed_download(array.bytes.text().substr(0, 256));
    array.fail(cause.empty() ? "this is neither an IDX nor a NumPy file" : cause);
  }
  bool by_columns = false;
  if (array.bytes.text().starts_with(kNumpyMagic)) {
    by_columns = parse_numpy_header(array);
  } else {
    parse_idx_header(array);
  }
  const std::size_t axes = array.shape.size();
  if (axes == 0 || std::ranges::count(array.shape, 0) > 0) {
    array.fail(
        fmt::format("the array's shape is {}, so it has no rows", covey::to_string(array.shape)));
  }
  array.strides.resize(axes);
  std::int64_t size = array.type.size;
  for (std::size_t i = 0; i < axes; ++i) {
    const std::size_t axis = by_columns ? i : axes - 1 - i;
    array.strides[axis] = size;
    if (__builtin_mul_overflow(size, array.shape[axis], &size)) array.fail("the header is damaged");
  }
  return {std::move(array), size};
}

/// All of the array's elements, and enough beyond them to tell whether there is more.
std::pair<StoredArray, std::int64_t> open_whole_array(const Source& source) {
  const auto [head, size] = open_array(source, kEnoughForHeader);
  if (head.bytes.mapped && source.member.empty()) return {head, size};
  if (!head.bytes.mapped && size > kMaxUnpackedArrayBytes) {
    head.fail(
        fmt::format("its shape {} would unpack to {} bytes, and the limit is {} GiB; unless it is "
                    "damaged, save it uncompressed with numpy.save",
                    covey::to_string(head.shape), size, kMaxUnpackedArrayBytes / kGibibyte));
  }
  // A stored member is as long as it lies in the archive, whatever its header claims.
  return open_array(source, (head.bytes.mapped ? head.bytes.size : size) + kEnoughForHeader);
}

}  // namespace

double StoredArray::number_at(std::int64_t offset) const {
  const std::uint64_t bits = unsigned_from(
      {bytes.text().data() + offset, static_cast<std::size_t>(type.size)}, type.big_endian);
  if (type.kind == 'i') {
    const std::int64_t unused = 64 - 8 * type.size;
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  }
  if (type.kind != 'f') return static_cast<double>(bits);
  if (type.size == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type.size == 2) return from_float16(static_cast<std::uint16_t>(bits));
  return std::bit_cast<double>(bits);
}

std::string StoredArray::text_at(std::int64_t offset) const {
  const std::string_view stored = bytes.text().substr(offset, type.size);
  if (type.kind == 'S') return std::string(stored.substr(0, stored.find('\0')));
  std::string text;
  for (std::size_t i = 0; i < stored.size(); i += 4) {
    const auto code = static_cast<char32_t>(unsigned_from(stored.substr(i, 4), type.big_endian));
    if (code != 0) append_utf8(text, code);
  }
  return text;
}

void StoredArray::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", name, cause));
}

bool opens_array(std::string_view start) {
  return start.starts_with(kNumpyMagic) || (start.size() >= 4 && start[0] == 0 && start[1] == 0 &&
                                            idx_type(start[2]) && start[3] >= 1 && start[3] <= 4);
}

Shape array_shape(const Source& source) { return open_array(source, kEnoughForHeader).first.shape; }

StoredArray read_array(const Source& source) {
  auto [array, size] = open_whole_array(source);
  if (array.bytes.size != size) {
    const bool is_short = array.bytes.size < size;
    array.fail(fmt::format(
        "its shape {} takes {} bytes, but {} follow the header; {}", covey::to_string(array.shape),
        size, is_short ? std::to_string(array.bytes.size) : "more",
        is_short ? "the file is truncated" : "a file must hold one array and no more"));
  }
  return std::move(array);
}

}  // namespace covey::io

// Reads and writes safetensors files.
//
// A file is the size of its header in 8 little-endian bytes, the header in JSON, and then the
// tensors, which must fill the rest with no gap or overlap.
#include "io/safetensors.h"

#include <covey/error.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "io/atomic_file.h"
#include "io/descriptor.h"
#include "io/failed_download.h"
#include "io/float16.h"
#include "io/json.h"
#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are copied as they lie");

constexpr std::size_t kHeaderSizeBytes = 8;
constexpr std::string_view kMetadataKey = "__metadata__";

struct TensorType {
  std::string_view name;
  std::uint64_t bytes;
  float (*widen)(std::uint64_t bits);  ///< Null for integers.
};

constexpr std::array<TensorType, 13> kTensorTypes = {{
    {"F64", 8, [](std::uint64_t bits) { return static_cast<float>(std::bit_cast<double>(bits)); }},
    {"F32", 4, [](std::uint64_t bits) { return std::bit_cast<float, std::uint32_t>(bits); }},
    {"F16", 2, [](std::uint64_t bits) { return from_float16(bits); }},
    {"BF16", 2, [](std::uint64_t bits) { return from_bfloat16(bits); }},
    {"I64", 8, nullptr},
    {"U64", 8, nullptr},
    {"I32", 4, nullptr},
    {"U32", 4, nullptr},
    {"I16", 2, nullptr},
    {"U16", 2, nullptr},
    {"I8", 1, nullptr},
    {"U8", 1, nullptr},
    {"BOOL", 1, nullptr},
}};

struct TensorPlace {
  std::string name;
  const TensorType* type = nullptr;
  Shape shape{};
  std::uint64_t begin = 0;  ///< In bytes after the header.
  std::uint64_t end = 0;
};

bool begins_as_safetensors(std::string_view start) {
  // No header reaches 4 GiB, so the upper half of its size is zero, as in no text.
  return start.size() > kHeaderSizeBytes && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

std::string first_bytes(const Descriptor& descriptor, const std::filesystem::path& file) {
  std::string start(512, '\0');
  start.resize(read_bytes(descriptor, std::as_writable_bytes(std::span(start)), file));
  return start;
}

std::string why_not_safetensors(std::string_view start) {
  // torch.save writes a zip archive, and once wrote a bare pickle, which opens with its protocol.
  if (start.starts_with("PK\3\4") ||
      (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)) {
    return "this looks like a PyTorch pickle, which covey does not read; convert it in Python:\n"
           "  safetensors.torch.save_file(torch.load(PATH, map_location=\"cpu\", "
           "weights_only=True), \"weights.safetensors\")";
  }
  const std::string_view cause = failed_download(start);
  if (!cause.empty()) return std::string(cause);
  return "this is not a safetensors file; it begins with " + excerpt(start.substr(0, 12));
}

class SafetensorsReader {
 public:
  explicit SafetensorsReader(const std::filesystem::path& file)
      : file_(file), descriptor_(open_for_reading(file)) {}

  Safetensors read() {
    Safetensors content;
    std::vector<TensorPlace> places;
    const nlohmann::json header = read_header();
    for (const auto& [name, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (name == kMetadataKey) {
        read_metadata(entry, content);
      } else {
        places.push_back(place_of(name, entry));
      }
    }
    std::ranges::sort(places, {}, [](const auto& p) { return std::pair(p.begin, p.end); });
    check_places(places);
    for (const TensorPlace& place : places) {
      if (place.type->widen != nullptr) content.tensors[place.name] = read_tensor(place);
    }
    return content;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", file_.string(), cause));
  }

  [[noreturn]] void fail_damaged(std::string_view detail) const {
    fail(fmt::format("{}; the file is damaged, so copy or download it again", detail));
  }

  [[noreturn]] void fail_cut_short(std::string_view where) const {
    fail(fmt::format("the file is cut short in {}; copy or download it again", where));
  }

  static std::string tensor_named(std::string_view name) {
    return fmt::format("tensor \"{}\"", printable(name));
  }

  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
    if (lseek(descriptor_.number(), static_cast<off_t>(offset), SEEK_SET) < 0) {
      throw_file_error(file_, "read", errno);
    }
    if (read_bytes(descriptor_, bytes, file_) < bytes.size()) fail("it shrank while it was read");
  }

  nlohmann::json read_header() {
    struct stat status{};
    if (fstat(descriptor_.number(), &status) != 0) throw_file_error(file_, "read", errno);
    const std::string start = first_bytes(descriptor_, file_);
    if (!begins_as_safetensors(start)) fail(why_not_safetensors(start));
    if (!S_ISREG(status.st_mode)) fail("weights cannot come from a pipe; save them to a file");
    std::uint64_t size = 0;
    std::memcpy(&size, start.data(), kHeaderSizeBytes);
    if (size > kMaxSafetensorsHeaderBytes) {
      fail_damaged(fmt::format("the header claims {} bytes, and the limit is {} MiB", size,
                               kMaxSafetensorsHeaderBytes / kMebibyte));
    }
    const auto file_size = static_cast<std::uint64_t>(status.st_size);
    data_start_ = kHeaderSizeBytes + size;
    if (data_start_ > file_size) fail_cut_short("its header");
    data_size_ = file_size - data_start_;

    std::string text(size, '\0');
    read_at(kHeaderSizeBytes, std::as_writable_bytes(std::span(text)));
    if (is_nested_too_deeply(text)) {
      fail_damaged(fmt::format("the header is nested beyond the limit of {} levels", kMaxNesting));
    }
    nlohmann::json header = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!header.is_object()) fail_damaged("the header is not valid JSON");
    return header;
  }

  void read_metadata(const nlohmann::json& entry, Safetensors& content) const {
    if (entry.is_null()) return;
    if (!entry.is_object()) fail_damaged("the metadata is not a JSON object");
    for (const auto& [key, value] : entry.get_ref<const nlohmann::json::object_t&>()) {
      if (!value.is_string()) fail_damaged(fmt::format("metadata {} is not text", excerpt(key)));
      content.metadata[key] = value.get<std::string>();
    }
  }

  Shape sizes_of(const std::string& name, const nlohmann::json& entry, const char* key) const {
    const auto is_size = [](const nlohmann::json& item) {
      return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
    };
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() ||
        !std::all_of(list->begin(), list->end(), is_size)) {
      fail_damaged(fmt::format("{} has no list of sizes as its {}", tensor_named(name), key));
    }
    return list->get<Shape>();
  }

  const TensorType& type_of(const std::string& name, const nlohmann::json& entry) const {
    const auto dtype = entry.find("dtype");
    if (dtype == entry.end() || !dtype->is_string()) {
      fail_damaged(tensor_named(name) + " has no dtype");
    }
    const auto& wanted = dtype->get_ref<const std::string&>();
    for (const TensorType& type : kTensorTypes) {
      if (type.name == wanted) return type;
    }
    fail(fmt::format("{} has the dtype {}; save it as F32, F16, BF16 or F64", tensor_named(name),
                     excerpt(wanted)));
  }

  TensorPlace place_of(const std::string& name, const nlohmann::json& entry) const {
    TensorPlace place{name, &type_of(name, entry), sizes_of(name, entry, "shape")};
    const Shape offsets = sizes_of(name, entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      fail_damaged(
          fmt::format("{} has the offsets {}", tensor_named(name), covey::to_string(offsets)));
    }
    place.begin = offsets[0];
    place.end = offsets[1];
    auto bytes = static_cast<std::int64_t>(place.type->bytes);
    bool overflow = false;
    for (const std::int64_t size : place.shape) {
      overflow = overflow || __builtin_mul_overflow(bytes, size, &bytes);
    }
    if (overflow || bytes != offsets[1] - offsets[0]) {
      fail_damaged(fmt::format("{} is {} {}, which is not the {} bytes that it is given",
                               tensor_named(name), place.type->name, covey::to_string(place.shape),
                               place.end - place.begin));
    }
    return place;
  }

  void check_places(std::span<const TensorPlace> sorted) const {
    std::uint64_t end = 0;
    for (const TensorPlace& place : sorted) {
      if (place.begin != end) {
        fail_damaged(fmt::format("{} {}", tensor_named(place.name),
                                 place.begin < end ? "overlaps another" : "comes after a gap"));
      }
      end = place.end;
      if (end > data_size_) fail_cut_short(tensor_named(place.name));
    }
    if (end < data_size_) {
      fail_damaged(fmt::format("{} bytes follow the last tensor", data_size_ - end));
    }
  }

  /// Floats go straight to their place, and other types through a small buffer.
  Array read_tensor(const TensorPlace& place) const {
    constexpr std::size_t kPiece = 1 << 14;  // elements
    const TensorType& type = *place.type;
    Array array{place.shape, std::vector<float>((place.end - place.begin) / type.bytes)};
    if (type.name == "F32") {
      read_at(data_start_ + place.begin, std::as_writable_bytes(std::span(array.values)));
      return array;
    }
    std::vector<std::byte> piece;
    for (std::size_t first = 0; first < array.values.size(); first += kPiece) {
      const std::size_t count = std::min(kPiece, array.values.size() - first);
      piece.resize(count * type.bytes);
      read_at(data_start_ + place.begin + first * type.bytes, piece);
      for (std::size_t i = 0; i < count; ++i) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, piece.data() + i * type.bytes, type.bytes);
        array.values[first + i] = type.widen(bits);
      }
    }
    return array;
  }

  std::filesystem::path file_;
  Descriptor descriptor_;
  std::uint64_t data_start_ = 0;
  std::uint64_t data_size_ = 0;
};

}  // namespace

bool is_safetensors(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) &&
         begins_as_safetensors(first_bytes(open_for_reading(file), file));
}

Safetensors read_safetensors(const std::filesystem::path& file) {
  return SafetensorsReader(file).read();
}

void write_safetensors(const std::filesystem::path& file, const Safetensors& content) {
  nlohmann::json header = nlohmann::json::object();
  for (const auto& [key, value] : content.metadata) header[std::string(kMetadataKey)][key] = value;
  std::uint64_t offset = 0;
  for (const auto& [name, array] : content.tensors) {
    if (name == kMetadataKey || !is_utf8(name)) {
      throw InputError(fmt::format("{}: a tensor cannot be named {} in a safetensors file",
                                   file.string(), excerpt(name)));
    }
    if (element_count(array.shape) != std::ssize(array.values)) {
      throw Error(fmt::format("{}: tensor \"{}\" is {}, but has {} values", file.string(), name,
                              covey::to_string(array.shape), array.values.size()));
    }
    const std::uint64_t end = offset + array.values.size() * sizeof(float);
    header[name] = {{"dtype", "F32"}, {"shape", array.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Aligns the tensors, for readers that map them.
  const std::uint64_t size = text.size();

  AtomicFile output(file);
  output.write(std::as_bytes(std::span(&size, 1)));
  output.write(text);
  for (const auto& [name, array] : content.tensors) {
    output.write(std::as_bytes(std::span(array.values)));
  }
  output.commit();
}

}  // namespace covey::io

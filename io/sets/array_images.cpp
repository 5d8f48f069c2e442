// Turns arrays into sets of images.
#include "io/sets/array_images.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/sets/labelled_arrays.h"
#include "io/sets/services.h"
#include "io/sets/targets.h"

namespace covey::io {
namespace {

/// Gives the array the axes [rows, height, width, channels].
void put_channels_last(StoredArray& array) {
  Shape& shape = array.shape;
  const std::int64_t longest = *std::ranges::max_element(shape);
  if (shape.size() < 3 || shape.size() > 4 || longest > std::numeric_limits<std::int32_t>::max()) {
    array.fail(
        fmt::format("the shape is {}{}, but images need [N, H, W], [N, H, W, C] or [N, C, H, W]",
                    covey::to_string(shape), shape.size() == 2 ? ", which is a table" : ""));
  }
  constexpr std::int64_t kUsualChannels = 4;
  if (shape.size() == 3) {
    shape.push_back(1);
    array.strides.push_back(array.type.size);
  } else if (shape[3] > kUsualChannels &&
             (shape[1] <= kUsualChannels ||
              (shape[1] != shape[2] && (shape[2] == shape[3] || shape[1] < shape[3])))) {
    for (Shape* axes : {&shape, &array.strides}) {
      std::rotate(axes->begin() + 1, axes->begin() + 2, axes->end());
    }
  }
}

/// The type decides, as in a TIFF, so that all arrays of one type have one scale. But wide integers
/// are what NumPy makes of any list of pixels, so they are bytes if they all fit one.
std::int32_t sample_bytes_for(const StoredArray& array) {
  const ElementType& type = array.type;
  if (type.kind == 'f') return 4;
  if (type.kind != 'i' && type.size <= 2) return static_cast<std::int32_t>(type.size);
  if (type.size <= 2) return 4;
  for (std::int64_t at = 0; at < array.bytes.size; at += type.size) {
    const double value = array.number_at(at);
    if (value < 0 || value > 255) return 4;
  }
  return 1;
}

/// An array of images, with its channels last.
class ImageArray {
 public:
  explicit ImageArray(StoredArray array) : array_(std::move(array)) {
    put_channels_last(array_);
    const auto side = [&](int axis) { return static_cast<std::int32_t>(array_.shape[axis]); };
    format_ = {side(1), side(2), side(3), sample_bytes_for(array_)};
  }

  std::int64_t rows() const { return array_.shape[0]; }
  ImageSize size() const { return {format_.height, format_.width}; }
  std::int32_t sample_bytes() const { return format_.sample_bytes; }

  bool lies_as_a_set() const {
    std::int64_t stride = format_.sample_bytes;
    for (int axis = 3; axis >= 0; stride *= array_.shape[axis--]) {
      if (array_.shape[axis] > 1 && array_.strides[axis] != stride) return false;
    }
    return holds_samples() &&
           reinterpret_cast<std::uintptr_t>(array_.bytes.data.get()) % alignof(float) == 0;
  }

  LoadedImages in_place(const Services& services) const {
    PackedRows packed{.entries = std::vector<ImageEntry>(rows()),
                      .fingerprints = std::vector<std::uint64_t>(rows())};
    for_pieces(services, "scan", rows(), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        packed.entries[row] = {.start = row * format_.bytes(), .format = format_};
        const std::span samples(array_.bytes.data.get() + row * format_.bytes(), format_.bytes());
        check_finite(samples, row);
        packed.fingerprints[row] = fingerprint(format_, samples);
      }
    });
    Bytes bytes = array_.bytes;
    bytes.size = rows() * format_.bytes();
    return loaded_images(std::move(packed), std::move(bytes));
  }

  Image image(std::int64_t row) const {
    Image image{.format = format_, .samples = std::vector<std::byte>(format_.bytes())};
    std::byte* sample = image.samples.data();
    const std::byte* const stored = array_.bytes.data.get();
    const std::int64_t* const strides = array_.strides.data();
    const bool copies_bytes = holds_samples() && format_.sample_bytes == 1;
    for (std::int64_t y = 0; y < format_.height; ++y) {
      for (std::int64_t x = 0; x < format_.width; ++x) {
        std::int64_t at = row * strides[0] + y * strides[1] + x * strides[2];
        for (std::int32_t channel = 0; channel < format_.channels; ++channel, at += strides[3]) {
          if (copies_bytes) {
            *sample++ = stored[at];
          } else {
            sample = put(array_.number_at(at), sample);
          }
        }
      }
    }
    check_finite(image.samples, row);
    return image;
  }

 private:
  /// Whether the elements need no conversion.
  bool holds_samples() const {
    const ElementType& type = array_.type;
    return type.size == format_.sample_bytes && type.kind != 'b' &&
           (type.kind == 'f') == (type.size == 4) &&
           (type.size == 1 || type.big_endian == (std::endian::native == std::endian::big));
  }

  std::byte* put(double value, std::byte* sample) const {
    if (format_.sample_bytes == 1) {
      *sample = static_cast<std::byte>(
          array_.type.kind == 'b' && value != 0 ? 255 : static_cast<int>(value));
    } else if (format_.sample_bytes == 2) {
      const auto whole = static_cast<std::uint16_t>(value);
      std::memcpy(sample, &whole, sizeof whole);
    } else {
      const auto real = static_cast<float>(value);
      std::memcpy(sample, &real, sizeof real);
    }
    return sample + format_.sample_bytes;
  }

  void check_finite(std::span<const std::byte> samples, std::int64_t row) const {
    if (format_.sample_bytes != sizeof(float)) return;
    for (std::size_t at = 0; at < samples.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, samples.data() + at, sizeof value);
      if (std::isfinite(value)) continue;
      array_.fail(
          fmt::format("the image at index {} holds {}; replace it, as numpy.nan_to_num does", row,
                      std::isnan(value) ? "NaN" : "an infinite value"));
    }
  }

  StoredArray array_;
  ImageFormat format_;
};

LoadedImages convert_arrays(const std::vector<ImageArray>& arrays, ImageSize size,
                            const Services& services) {
  std::vector<std::int64_t> starts{0};
  for (const ImageArray& array : arrays) starts.push_back(starts.back() + array.rows());
  const auto make = [&](std::int64_t row) {
    const auto index = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
    return sized_row(arrays[index].image(row - starts[index]), size);
  };
  Spool spool;
  PackedRows rows =
      pack_rows(starts.back(), make, [&](auto bytes) { spool.append(bytes); }, services);
  return loaded_images(std::move(rows), std::move(spool).finish());
}

}  // namespace

LoadedImages read_array_images(const Sources& sources, const ImageRequest& request,
                               const Services& services) {
  std::vector<ImageArray> arrays;
  std::vector<ImageSize> sizes;
  Targets targets;
  for (LabelledArray& array : read_labelled_arrays(sources.all, request.set)) {
    const ImageArray& images = arrays.emplace_back(array.inputs);
    if (array.inputs.type.size >= 4 && array.inputs.type.kind != 'f') {
      services.note(fmt::format(
          "{}: its integers {}; save it as uint8, uint16 or float32 to choose", array.inputs.name,
          images.sample_bytes() == 1 ? "all fit 8 bits, so white is taken as 255"
                                     : "do not all fit 8 bits, so they are taken unscaled"));
    }
    sizes.insert(sizes.end(), images.rows(), images.size());
    if (request.set.targets && array.targets.values.empty()) refuse_unlabelled(array.inputs);
    join_targets(targets, std::move(array.targets), array.inputs.name);
  }
  ImageSize size;
  if (request.sizing == ImageRequest::Sizing::given) size = request.size;
  if (request.sizing == ImageRequest::Sizing::common) size = common_size(sizes, request.size);

  const bool is_ready = arrays.size() == 1 && arrays[0].lies_as_a_set() &&
                        (size == ImageSize{} || size == arrays[0].size());
  LoadedImages loaded =
      is_ready ? arrays[0].in_place(services) : convert_arrays(arrays, size, services);
  loaded.set.targets = std::move(targets);
  loaded.origin = sources.origin;
  return loaded;
}

}  // namespace covey::io

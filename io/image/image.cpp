// Tells an image file's format, and hands it to that format's reader or writer.
#include <covey/error.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "io/atomic_file.h"
#include "io/descriptor.h"
#include "io/failed_download.h"
#include "io/image/codecs.h"
#include "io/limits.h"
#include "io/text.h"

namespace covey::io {
namespace {

using namespace std::string_view_literals;

struct ImageDecoder {
  Image (*decode)(FileBytes);
  ImageSize (*measure)(FileBytes);
};

struct ImageSignature {
  std::size_t offset;
  std::string_view magic;
  std::string_view kind;
};

constexpr std::array<ImageSignature, 15> kOtherImages = {{
    {0, "GIF8", "a GIF"},
    {8, "WEBP", "a WebP"},
    {4, "ftypavi", "an AVIF"},
    {4, "ftyphei", "a HEIC"},
    {4, "ftyphev", "a HEIC"},
    {4, "ftypmif1", "a HEIF"},
    {4, "jP  ", "a JPEG 2000"},
    {0, "\xFF\x4F\xFF\x51", "a JPEG 2000"},
    {4, "JXL ", "a JPEG XL"},
    {0, "\xFF\x0A", "a JPEG XL"},
    {0, "8BPS", "a Photoshop"},
    {0, "\x76\x2F\x31\x01", "an OpenEXR"},
    {128, "DICM", "a DICOM"},
    {0, "%PDF", "a PDF"},
    {0, "<svg", "an SVG"},
}};

std::string why_not_an_image(std::string_view start) {
  for (const auto& [offset, magic, kind] : kOtherImages) {
    if (start.size() > offset && start.substr(offset).starts_with(magic)) {
      return fmt::format("this is {} file; convert it to PNG, JPEG, TIFF or BMP", kind);
    }
  }
  if (start.starts_with("\0\5\26\7"sv)) {
    return "this holds what macOS notes about another file, and no picture; delete it";
  }
  if (const std::string_view cause = failed_download(start); !cause.empty()) {
    return std::string(cause);
  }
  return fmt::format("this is not a PNG, JPEG, TIFF or BMP file; it begins with {}",
                     excerpt(start.substr(0, 12)));
}

ImageDecoder decoder_for(FileBytes bytes, const std::string& name) {
  const std::string_view start = as_text(bytes);
  if (start.starts_with("\x89PNG")) return {decode_png, measure_png};
  if (start.starts_with("\xFF\xD8\xFF")) return {decode_jpeg, measure_jpeg};
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(magic)) return {decode_tiff, measure_tiff};
  }
  if (start.starts_with("BM")) return {decode_bmp, measure_bmp};
  throw InputError(fmt::format("{}: {}", name, why_not_an_image(start)));
}

/// Adds the file's name to a codec's error.
template <typename Result>
Result with_file_name(Result (*read)(FileBytes), FileBytes bytes, const std::string& name) {
  try {
    return read(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

/// Refuses by its start what is not worth reading to the end: a film under an image's name, or a
/// picture beyond the limits. `size` is the least that the file has.
void check_before_reading_on(const Descriptor& descriptor, FileBytes start, std::int64_t size,
                             const std::string& name) {
  const ImageDecoder decoder = decoder_for(start, name);
  try {
    if (decoder.measure == measure_tiff) check_tiff_size(descriptor, size);
    if (decoder.measure != measure_tiff) decoder.measure(start);
  } catch (const ImageTooLarge& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the rest may mend it.
  }
  if (size > kMaxImageFileBytes) {
    throw InputError(fmt::format(
        "{}: the file is larger than an image's limit of {} GiB; cut it into tiles or pages", name,
        kMaxImageFileBytes / kGibibyte));
  }
}

}  // namespace

void refuse_cut_short(std::string_view kind) {
  throw InputError(fmt::format("the {} is cut short; copy or download it again", kind));
}

void refuse_damaged(std::string_view kind, std::string_view detail) {
  throw InputError(
      fmt::format("the {} is damaged ({}); copy or download it again", kind, printable(detail)));
}

void refuse_variant(std::string_view kind, std::string_view feature) {
  throw InputError(
      fmt::format("covey does not read a {} with {}; save it as a gray or RGB PNG", kind, feature));
}

void check_size(std::string_view kind, const ClaimedSize& claim, FileBytes file) {
  // A small picture is left to its decoder, which can say better what is wrong.
  constexpr double kHarmlessBytes = 1 << 22;
  const double pixels = static_cast<double>(claim.height) * static_cast<double>(claim.width);
  const auto size = [&] { return fmt::format("{} x {} pixels", claim.width, claim.height); };
  if (claim.height <= 0 || claim.width <= 0) refuse_damaged(kind, "its header gives " + size());
  if (pixels > kMaxPixels) {
    throw ImageTooLarge(fmt::format(
        "the {}'s header gives {}, and the limit is {}; unless it is damaged, cut it into tiles",
        kind, size(), kMaxPixels));
  }
  const double most = static_cast<double>(file.size()) * claim.best_ratio;
  if (pixels * claim.pixel_bytes > std::max(most, kHarmlessBytes)) {
    throw InputError(fmt::format(
        "the {} is cut short or damaged ({} bytes cannot hold {}); copy or download it again", kind,
        file.size(), size()));
  }
}

bool has_image_extension(const std::filesystem::path& file) {
  constexpr std::array<std::string_view, 8> kExtensions = {".png",  ".jpg", ".jpeg", ".jpe",
                                                           ".jfif", ".tif", ".tiff", ".bmp"};
  return is_one_of(lower_case(file.extension().native()), kExtensions);
}

Image decode_image(std::span<const std::byte> bytes, const std::string& name) {
  return with_file_name(decoder_for(bytes, name).decode, bytes, name);
}

ImageSize image_size(std::span<const std::byte> bytes, const std::string& name) {
  return with_file_name(decoder_for(bytes, name).measure, bytes, name);
}

Image read_image(const std::filesystem::path& file) {
  constexpr std::size_t kFirstRead = 1 << 20;
  const Descriptor descriptor = open_for_reading(file);
  struct stat status{};
  if (fstat(descriptor.number(), &status) != 0) throw_file_error(file, "read", errno);
  const bool sized = S_ISREG(status.st_mode);  // A pipe is read until it ends.
  const auto size = static_cast<std::size_t>(status.st_size);

  std::vector<std::byte> bytes(sized ? std::min(size, kFirstRead) : kFirstRead);
  std::size_t done = read_bytes(descriptor, bytes, file);
  while (done == bytes.size() && (!sized || done < size)) {
    check_before_reading_on(descriptor, bytes, static_cast<std::int64_t>(sized ? size : done),
                            file.native());
    bytes.resize(sized ? size : 2 * done);
    done += read_bytes(descriptor, std::span(bytes).subspan(done), file);
  }
  return decode_image(std::span(bytes).first(done), file.native());
}

void write_image(const std::filesystem::path& file, const Image& image) {
  check_samples(image.format, image.samples.size());
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{}: {}", file.string(), cause));
  };
  const std::string extension = lower_case(file.extension().native());
  const bool png = extension == ".png";
  if (!png && extension != ".tif" && extension != ".tiff") {
    refuse("covey writes PNG and TIFF images; end the name with .png or .tif");
  }
  if (png && image.format.sample_bytes == 4) {
    refuse("a PNG cannot hold floats; end the name with .tif");
  }
  if (image.format.channels > 4) {
    refuse(fmt::format("an image file holds 1 to 4 channels, not {}", image.format.channels));
  }
  AtomicFile output(file);
  output.write(png ? encode_png(image) : encode_tiff(image));
  output.commit();
}

}  // namespace covey::io

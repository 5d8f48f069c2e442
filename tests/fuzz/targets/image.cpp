// Fuzzes the image decoders, the EXIF parser, and the file of the cache of decoded images.
#include <fstream>

#include "../../io/sets_fixture.h"
#include "io/image/codecs.h"
#include "io/sets/cache_file.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

void read_picture(const Input& input) {
  // A few bytes can rightly hold a picture of gigabytes, which would only take time.
  constexpr std::int64_t kMostPixels = 1 << 16;
  const auto bytes = std::as_bytes(std::span(input.content));
  const io::ImageSize size = io::image_size(bytes, "in");
  if (std::int64_t{size.height} * size.width > kMostPixels) return;

  const io::Image image = io::decode_image(bytes, "in");
  const io::ImageFormat& format = image.format;
  expect(size == io::ImageSize{format.height, format.width}, "the headers give the decoded size");
  expect(format.channels >= 1 && format.channels <= 4, "a file gives 1 to 4 channels");
  expect(format.bytes() > 0 && format.bytes() == std::ssize(image.samples),
         "samples fill an image");
  if (!input.option(0)) return;
  const io::Image small = io::without_alpha(io::resized(format, image.samples, 3, 2));
  expect(small.format.bytes() == std::ssize(small.samples), "samples fill a resized image");
  expect(are_finite(io::to_floats(format, image.samples)), "samples are finite");
}

/// Each part is a chunk's type and data, and gets its length and checksum here.
void read_png_chunks(const Input& input) {
  std::string file = "\x89PNG\r\n\x1A\n";
  for (std::size_t i = 0; i < 8 && input.part(i).size() >= 4; ++i) {
    const std::string chunk(input.part(i));
    file += io::png_chunk(chunk.substr(0, 4), chunk.substr(4));
  }
  read_picture({.content = file + io::png_chunk("IEND", ""), .options = input.options});
}

/// The parts are those of a cache's index, and then bytes that damage the file's header.
void read_cache_file(const Input& input) {
  io::CacheIndex index;
  std::size_t number = 0;
  const auto fill = [&](auto& items) {
    const std::string_view part = input.part(number++);
    items.resize(part.size() / sizeof items[0]);
    const auto bytes = std::as_writable_bytes(std::span(items));
    std::ranges::copy(std::as_bytes(std::span(part)).first(bytes.size()), bytes.begin());
  };
  fill(index.stamps), fill(index.rows.entries), fill(index.rows.fingerprints);
  fill(index.rows.resized), fill(index.targets), fill(index.names), fill(index.classes);

  const std::filesystem::path file = put("cache/file", "");
  io::CacheWriter writer(file, 1 << 20);
  writer.append(std::as_bytes(std::span("abcd", 4)));
  writer.commit(index, file);
  if (const std::string_view damage = input.part(number); !damage.empty()) {
    std::fstream(file).seekp(static_cast<unsigned char>(damage[0])) << damage.substr(1);
  }
  std::string fault;
  const std::optional<io::CacheFile> cache = io::CacheFile::open(file, fault);
  expect(cache.has_value() == fault.empty(), "a cache is used, or has a fault");
  if (!cache) throw InputError(fault);
  for (std::size_t row = 0; row < cache->index.stamps.size(); ++row) {
    const auto& [start, format] = cache->index.rows.entries.at(row);
    expect(format.bytes() == 0 || start + format.bytes() <= cache->map().size,
           "an image lies within the cache");
    cache->read_row(static_cast<std::int64_t>(row));
  }
}

std::vector<std::string> picture_seeds(const std::string& exif) {
  using io::byte_string;
  using io::tiff_of;
  const std::string four = "abcd";
  const std::string many(256, '\1');
  const std::string palette = byte_string({0, 0, 0, 0, 9, 8, 7, 0});
  const std::string masks = io::raw_numbers<std::uint32_t>({0xF800, 0x7E0, 0x1F});
  return {io::png_of(1, 2, byte_string({0, 1, 2}), io::png_chunk("eXIf", exif)),
          io::jpeg_of(8, 16, io::jpeg_segment(0xE1, std::string("Exif\0\0", 6) + exif)),
          io::bmp_of({1, 1, 24, 0, "", four}),
          io::bmp_of({-1, 2, 16, 3, masks, four}),
          io::bmp_of({1, 3, 1, 0, palette, four}),
          io::bmp_of({2, 4, 8, 1, palette, byte_string({2, 1, 0, 0, 0, 3, 1, 0, 1, 0, 0, 1})}),
          io::bmp_of({2, 4, 4, 2, palette, byte_string({2, 1, 0, 2, 1, 1, 0, 1})}),
          tiff_of(2, 2, four, {{274, {6}}}),
          tiff_of(1, 1, four, {{258, {32}}, {339, {3}}}),
          tiff_of(1, 2, four, {{258, {12}}, {262, {0}}}),
          tiff_of(1, 1, four, {{262, {5}}, {277, {4}}}),
          tiff_of(1, 1, four, {{262, {2}}, {277, {4}}, {338, {1}}}),
          tiff_of(1, 1, four, {{262, {6}}, {277, {3}}, {530, {1, 1}}}),
          tiff_of(1, 4, four, {{258, {1}}, {262, {3}}, {320, {0, 1, 2, 3, 4, 5}}}),
          tiff_of(1, 1, four,
                  {{262, {2}}, {273, {8, 9, 10}}, {277, {3}}, {279, {1, 1, 1}}, {284, {2}}}),
          tiff_of(2, 2, many, {{322, {16}}, {323, {16}}}),
          tiff_of(2, 2, byte_string({0xFD, 7}), {{259, {32773}}}),
          tiff_of(8, 16, io::jpeg_of(), {{259, {7}}})};
}

}  // namespace

Target image_target() {
  using io::byte_string;
  const std::string exif = io::tiff_of(1, 1, "", {{274, {6}}});
  const std::string png = io::png_of(1, 2, byte_string({0, 1, 0}));
  const std::string header = png.substr(12, 17);
  const std::string pixels = png.substr(37, png.size() - 37 - 16);
  std::string indexed = header;
  indexed[13] = 3;
  const std::string cache = "stamp---~~~~" + io::raw_numbers<io::ImageEntry>({{0, {2, 2, 1, 1}}}) +
                            "~~~~print---~~~~\1~~~~~~~~" + byte_string({'a', 0});
  return {.name = "image",
          .forms = {{read_picture, picture_seeds(exif)},
                    {read_png_chunks,
                     {header + "~~~~" + pixels + "~~~~eXIf" + exif,
                      indexed + "~~~~PLTEabcdef~~~~tRNSa~~~~" + pixels}},
                    {read_cache_file, {cache}}},
          .words = "IHDR PLTE tRNS IDAT eXIf MM II+ \xFF\xC2 \xFF\xC9 \xFF\xEE \xFF\xFF\xFF\x7F"};
}

}  // namespace covey::fuzz

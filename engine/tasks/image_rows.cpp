// Images from files and arrays.
#include "engine/tasks/image_rows.h"

#include <algorithm>

#include "engine/ops/ops.h"
#include "io/machine.h"
#include "io/pages.h"

namespace covey::engine {
namespace {

/// What is read once, to predict or evaluate, is cached only from this many files.
constexpr Index kFilesWorthCaching = 1000;
constexpr Index kLongestSide = 1 << 20;

Paging page_in(const io::ImageSet& set) {
  if (!set.mapped) return Paging::none;
  const std::span bytes(set.bytes.get(), static_cast<std::size_t>(set.byte_count));
  if (set.byte_count > io::free_memory() / 4 * 3) {
    io::expect_scattered_reads(bytes);
    return Paging::on_demand;
  }
  io::load_pages(bytes);
  return Paging::cached;
}

io::ImageFormat format_of(const kernels::ImageRange& range) {
  return {range.lines, range.positions, range.channels, range.sample_bytes};
}

}  // namespace

std::vector<Key> shared_image_keys() {
  using enum Key::Type;
  // clang-format off
  return {
    {.name = "data.channels", .type = integer, .fallback = "auto", .min = 1, .max = 4096,
     .words = {"auto"}, .help = "Of the model's input; auto is 3 if any image has color"},
    {.name = "data.flip", .type = flag, .fallback = false,
     .help = "Whether training mirrors half of the images from left to right"},
    {.name = "data.rotate", .type = flag, .fallback = false,
     .help = "Whether training gives each image some quarter turns"},
    {.name = "data.skip_unreadable", .type = flag, .fallback = false,
     .help = "Whether files that cannot be decoded are left out, with a warning"},
    {.name = "data.cache", .type = paths,
     .help = "The folder for decoded images; by default covey/ in XDG_CACHE_HOME or ~/.cache",
     .check = [](const Value& value) { return value.is_list() ? "it takes one folder" : ""; }},
    {.name = "data.cache_gb", .fallback = 50.0, .min = 0, .max = 1e9,
     .help = "The most that the cache folder may hold, in gigabytes"},
    {.name = "data.cache_check", .type = flag, .fallback = true,
     .help = "Whether a cache is checked against its files, which is slow on network storage"},
  };
  // clang-format on
}

io::CacheOptions cache_options(const ReadRequest& request, const ResolvedSpec& spec) {
  return {.folder = spec["data.cache"].empty() ? "" : spec["data.cache"].text(),
          .most_bytes = static_cast<Index>(spec["data.cache_gb"].real() * 1e9),
          .check = spec["data.cache_check"].flag(),
          .fewest_files = request.for_a_run ? 0 : kFilesWorthCaching};
}

Dataset::Data read_image_rows(const ReadRequest& request, Sizing sizing, const ResolvedSpec& spec,
                              Runtime& runtime) {
  const io::ImageRequest wanted{.set = set_request(request, spec),
                                .sizing = sizing.how,
                                .size = sizing.size,
                                .skip_unreadable = spec["data.skip_unreadable"].flag(),
                                .cache = cache_options(request, spec)};
  return image_data(io::read_images(wanted, services_of(runtime)), request, runtime);
}

Dataset::Data image_data(io::ImageSet set, const ReadRequest& request, Runtime& runtime) {
  ImageRows images{.bytes = {set.bytes, set.byte_count, page_in(set)},
                   .fingerprints = std::move(set.fingerprints)};
  if (images.bytes.paging == Paging::on_demand) {
    runtime.note(
        fmt::format("the images take {:.0f} MB, more than memory can keep, so rows are read ahead",
                    static_cast<double>(set.byte_count) / 1e6));
  }
  images.ranges.reserve(set.entries.size());
  for (const auto& [start, format] : set.entries)
    images.ranges.push_back(
        {start, format.height, format.width, format.channels, format.sample_bytes});
  return {.source = source_of(request),
          .inputs = std::move(images),
          .targets = std::move(set.targets.values),
          .names = std::move(set.names),
          .classes = std::move(set.targets.classes),
          .scan_seconds = set.scan_seconds,
          .decode_seconds = set.decode_seconds};
}

Dataset array_as_images(const Dataset& data) {
  const auto* array = std::get_if<Array>(&data.data().inputs);
  if (array == nullptr) return data;
  Shape shape = array->shape;
  if (shape.size() == 3) shape.push_back(1);
  require(shape.size() == 4 && std::max({shape[1], shape[2], shape[3]}) <= kLongestSide,
          "the model takes images, so the arrays must be [rows, height, width, channels], not {}",
          to_string(array->shape));
  const auto side = [&](int axis) { return static_cast<std::int32_t>(shape[axis]); };
  kernels::ImageRange range{0, side(1), side(2), side(3), sizeof(float)};
  ImageRows images{.bytes = Table::of(std::make_shared<Dataset>(data), array->values)};
  for (Index row = 0; row < shape[0]; ++row, range.start += range.bytes()) {
    images.ranges.push_back(range);
    images.fingerprints.push_back(io::fingerprint(format_of(range), images.row(row)));
  }
  return Dataset(std::make_shared<Dataset::Data>(
      Dataset::Data{data.data().source, std::move(images), data.data().targets}));
}

Dataset blank_image(Index height, Index width, Index channels) {
  const Shape shape{1, height, width, channels};
  return array_as_images(Dataset::from_arrays({shape, std::vector<float>(element_count(shape))}));
}

const ImageRows& images_of(const Dataset& data) {
  const auto* images = std::get_if<ImageRows>(&data.data().inputs);
  require(images != nullptr, "the model takes images, but was given {}", kind_of_rows(data));
  return *images;
}

void settle_channels(const ImageRows& images, ResolvedSpec& spec) {
  if (!spec["data.channels"].is_text()) return;
  spec.settle("data.channels",
              std::ranges::max(images.ranges, {}, &kernels::ImageRange::channels).channels);
}

void check_channels(const Dataset& data, const ImageRows& images, Index channels) {
  for (Index row = 0; row < std::ssize(images.ranges); ++row) {
    const Index own = images.ranges[row].channels;
    if (own == channels || own == 1 || (own == 3 && channels == 1)) continue;
    throw InputError(fmt::format("{}: image {} has {} channels, but the model takes {}",
                                 data.data().source, data.name(row), own, channels));
  }
}

std::vector<Table> image_tables(const Dataset& owner, const ImageRows& images) {
  return {Table::of(std::make_shared<Dataset>(owner), images.ranges), images.bytes};
}

Array pixels_of(const ImageRows& images, Index row, Index channels) {
  const kernels::ImageRange& range = images.ranges[row];
  std::vector<float> own = io::to_floats(format_of(range), images.row(row));
  const Shape shape{range.lines, range.positions, channels};
  if (range.channels == channels) return {shape, std::move(own)};

  std::vector<float> values(element_count(shape));
  for (Index i = 0; i < std::ssize(values); ++i) {
    values[i] = range.channels == 1
                    ? own[i / channels]
                    : kernels::kGrayOfRed * own[3 * i] + kernels::kGrayOfGreen * own[3 * i + 1] +
                          kernels::kGrayOfBlue * own[3 * i + 2];
  }
  return {shape, std::move(values)};
}

}  // namespace covey::engine

// Cases for gathering images and adding noise.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

/// Images of every depth and of every number of channels that the batch takes, some larger than the
/// window and some smaller. They lie as close together as they may.
std::vector<ImageRange> mixed_images(const GatherImages& args) {
  struct Kind {
    Index more_lines;
    Index more_positions;
    std::int32_t sample_bytes;
    bool converted;
  };
  constexpr std::array<Kind, 9> kKinds{{{3, 6, 1, false},
                                        {0, 0, 2, false},
                                        {-3, 1, 4, false},
                                        {1, -2, 1, true},
                                        {-5, -3, 1, false},
                                        {2, 1, 2, true},
                                        {0, 3, 4, true},
                                        {5, -1, 2, false},
                                        {0, 0, 1, false}}};
  const Index other_channels = args.channels == 1 ? 3 : 1;
  std::vector<ImageRange> images;
  Index end = 0;
  for (const Kind& kind : kKinds) {
    const auto size = [](Index wanted) {
      return static_cast<std::int32_t>(std::max<Index>(wanted, 1));
    };
    images.push_back({.start = round_up(end, kind.sample_bytes),
                      .lines = size(args.window.lines + kind.more_lines),
                      .positions = size(args.window.positions + kind.more_positions),
                      .channels = size(kind.converted ? other_channels : args.channels),
                      .sample_bytes = kind.sample_bytes});
    end = images.back().start + images.back().bytes();
  }
  return images;
}

/// Any bytes, except that the last of a float's four keeps it between 1/8 and 2.
OperandCase image_table(const std::vector<ImageRange>& images) {
  const auto byte = [images](const Place& place) {
    const ImageRange& image =
        *(std::ranges::upper_bound(images, place.index, {}, &ImageRange::start) - 1);
    const bool exponent = image.sample_bytes == 4 && place.index % 4 == 3;
    RandomStream& random = *place.random;
    return static_cast<std::uint8_t>(exponent ? 0x3E + random.below(2) : random.below(256));
  };
  OperandCase table =
      shared(input<std::uint8_t>("table", images.back().start + images.back().bytes(), byte));
  table.type.alignment = alignof(float);
  return table;
}

/// The largest radius is that of the smallest open_unit. The angle is below 2 pi, so each of its
/// two roundings moves a sine by up to 7 of its own; then come two functions, a root and the rest.
std::vector<double> noise_tolerance(const Evidence& evidence, std::size_t /*operand*/) {
  const auto& args = std::get<AddNoise>(evidence.given());
  const double largest = *args.deviation.as<double>() * std::sqrt(-2 * std::log(open_unit(0)));
  std::vector<double> bounds(args.count, largest * error_of(2 * 7 + 2 * kFunctionRoundings + 6));
  for (Index i = 0; i < args.count; ++i) bounds[i] += kRounding * std::abs(args.x.as<double>()[i]);
  return bounds;
}

}  // namespace

Case make_case(const GatherImages& args, Variant variant) {
  const ImageWindow& window = args.window;
  const std::vector<ImageRange> images = mixed_images(args);
  const Index count = std::ssize(images);
  const auto row = [count](const Place& place) {
    return static_cast<std::int32_t>((4 * place.index + 3 * place.member) % count);
  };
  const auto range = [images](const Place& place) { return images[place.index]; };
  // A gray's three terms pass through 3 roundings, and then the unit, the gain and the offset.
  return {fmt::format("batch={} channels={} lines={} positions={} padding={}{}{}{}{}", args.batch,
                      args.channels, window.lines, window.positions, window.padding,
                      window.crop ? " crop" : "", window.flip ? " flip" : "",
                      window.turn ? " turn" : "", variant.words()),
          args,
          {input<std::int32_t>("rows", args.batch, row),
           shared(input<ImageRange>("ranges", count, range)), image_table(images),
           input("cursor", 1, random_cursor()),
           only_if(variant.normal, input("normal", 2 * args.channels, between(-4, 4))),
           output<float>("y", args.batch * window.lines * window.positions * args.channels,
                         sum_of(6))}};
}

Case make_case(const AddNoise& args) {
  OperandCase deviation = input("deviation", 1, between(0.05, 2));
  deviation.may_diverge = false;
  return {fmt::format("count={} stream={}", args.count, args.stream),
          args,
          {input("x", args.count, between(-1, 1)), input("cursor", 1, random_cursor()), deviation,
           output<float>("y", args.count, within(noise_tolerance))}};
}

void add_image_input_cases(std::vector<Case>& list) {
  for (const Index channels : {1, 3}) {
    list.push_back(make_case(GatherImages{1, channels, {1, 1}}));
    list.push_back(make_case(GatherImages{9, channels, {7, 18}}, {.normal = false}));
    list.push_back(make_case(GatherImages{18, channels, {5, 17, false, 0, true}}));
    list.push_back(make_case(GatherImages{19, channels, {13, 19, true, 4, true}}));
    list.push_back(make_case(GatherImages{27, channels, {9, 9, true, 0, true, true}}));
    // Some of these windows miss their image altogether.
    list.push_back(make_case(GatherImages{27, channels, {3, 3, true, 5, false, true}}));
  }
  list.push_back(make_case(GatherImages{9, 2, {6, 6, true, 1, true, true}}));
  list.push_back(make_case(GatherImages{9, 4, {4, 7, true, 2, true}}, {.normal = false}));
  list.push_back(make_case(GatherImages{9, 19, {3, 3, true, 1, true, true}}));

  std::uint32_t stream = 0;
  for (const Index count : {1, 17, 47, 64, 67, 1024}) {
    list.push_back(make_case(AddNoise{count, stream++}));
  }
  list.push_back(make_case(AddNoise{16411, 0xFFFFFFFF}));
}

}  // namespace covey::kernels::cases

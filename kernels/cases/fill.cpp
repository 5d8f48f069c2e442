// The values of the cases' inputs.
#include "kernels/cases/fill.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace covey::kernels::cases {
namespace {

/// The lengths whose extents run up to all the positions, and one step past them.
Lengths lengths_of(const RaggedRows& tensor) {
  const Extent& extent = tensor.extent;
  const Index slack = extent == Extent{} ? 0 : 1;
  return {
      .longest = std::max<Index>((tensor.positions + slack) * extent.divisor - extent.offset, 1),
      .ragged = true};
}

}  // namespace

std::string Variant::words() const {
  std::string text;
  if (ragged) text += " ragged";
  if (!bias) text += " no-bias";
  if (shared_input) text += " shared";
  if (whole) text += " whole";
  if (special) text += " special";
  if (residual) text += " residual";
  if (slope) text += " slope";
  if (!normal) text += " no-normal";
  if (!where) text += " no-where";
  if (distant) text += " distant";
  return text;
}

Fill<float> Variant::numbers() const {
  return [variant = *this](const Place& place) {
    RandomStream& random = *place.random;
    if (variant.special && random.below(8) == 0) {
      return std::array{NAN, INFINITY, -INFINITY}[random.below(3)];
    }
    return static_cast<float>(variant.whole ? random.below(7) - 3.0 : 2 * random.uniform() - 1);
  };
}

OperandCase Variant::data(OperandCase operand) const {
  operand.shared = shared_input;
  return operand;
}

Fill<float> between(double low, double high) {
  return [=](const Place& place) {
    return static_cast<float>(low + (high - low) * place.random->uniform());
  };
}

Fill<std::int32_t> integers(Index low, Index high) {
  return [=](const Place& place) {
    return static_cast<std::int32_t>(low + place.random->below(high - low + 1));
  };
}

OperandCase leak_slope() {
  OperandCase slope = input<float>("slope", 1, [](const Place& place) {
    return std::array{0.25F, 0.5F, 0.125F}[place.member % 3];
  });
  slope.may_diverge = false;
  return slope;
}

Fill<std::uint8_t> random_bases() {
  return [](const Place& place) {
    RandomStream& random = *place.random;
    return static_cast<std::uint8_t>(random.below(10) == 0 ? kBaseN : random.below(kBases));
  };
}

Fill<Cursor> random_cursor() {
  return [](const Place& place) {
    RandomStream& random = *place.random;
    const std::array<Index, 3> steps{0, 1 + random.below(20000),
                                     (Index{1} << 32) + random.below(9)};
    return Cursor{.step = steps[place.member % 3],
                  .noise_key = subkey(random.word(), "noise"),
                  .order_key = subkey(random.word(), "order"),
                  .list_count = 1,
                  .loss_sum = random.uniform()};
  };
}

std::int32_t Lengths::of(Index member, Index row) const {
  const Index turn = (member + row) % 7;
  if (!ragged || turn == 0) return static_cast<std::int32_t>(longest);
  if (turn == 2) return 1;
  RandomStream random(subkey(subkey(longest, member), row));
  return static_cast<std::int32_t>(1 + random.below(longest));
}

OperandCase Lengths::operand(Index rows) const {
  return input<std::int32_t>("lengths", rows, [lengths = *this](const Place& place) {
    return lengths.of(place.member, place.index);
  });
}

OperandCase RaggedRows::values(const char* name) const {
  const auto fill = [tensor = *this, number = variant.numbers()](const Place& place) {
    if (!tensor.variant.ragged) return number(place);
    const Index position = place.index / tensor.channels;
    const Index row = position / tensor.positions / tensor.lines;
    const std::int32_t length = lengths_of(tensor).of(place.member, row);
    const bool real = position % tensor.positions < tensor.extent.of(&length, 0, tensor.positions);
    return real ? number(place) : NAN;
  };
  return variant.data(input<float>(name, count(), fill));
}

OperandCase RaggedRows::lengths() const {
  return only_if(variant.ragged, variant.data(lengths_of(*this).operand(rows)));
}

std::string RaggedRows::words() const {
  if (extent == Extent{}) return variant.words();
  return fmt::format(" extent=(n{:+})/{}{}", extent.offset, extent.divisor, variant.words());
}

}  // namespace covey::kernels::cases

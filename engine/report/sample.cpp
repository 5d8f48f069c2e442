// Some rows of a data set.
#include "engine/report/sample.h"

#include <algorithm>
#include <memory>

#include "kernels/random.h"

namespace covey::engine {
namespace {

/// An empty list stays so.
template <class Item>
std::vector<Item> items_at(const std::vector<Item>& items, std::span<const std::int32_t> rows) {
  std::vector<Item> some;
  if (items.empty()) return some;
  some.reserve(rows.size());
  for (const std::int32_t row : rows) some.push_back(items[row]);
  return some;
}

Array rows_at(const Array& array, std::span<const std::int32_t> rows) {
  const Index width = std::ssize(array.values) / array.shape.front();
  Array some{array.shape};
  some.shape.front() = std::ssize(rows);
  for (const std::int32_t row : rows) {
    const auto first = array.values.begin() + row * width;
    some.values.insert(some.values.end(), first, first + width);
  }
  return some;
}

SequenceRows rows_at(const SequenceRows& sequences, std::span<const std::int32_t> rows) {
  SequenceRows some;
  for (const std::int32_t row : rows) {
    const std::span<const std::uint8_t> bases = sequences.row(row);
    some.ranges.push_back({std::ssize(some.bases), std::ssize(bases)});
    some.bases.insert(some.bases.end(), bases.begin(), bases.end());
  }
  return some;
}

ImageRows rows_at(const ImageRows& images, std::span<const std::int32_t> rows) {
  return {images.bytes, items_at(images.ranges, rows), items_at(images.fingerprints, rows)};
}

}  // namespace

std::vector<std::int32_t> draw_rows(std::span<const std::int32_t> rows, Index most) {
  if (std::ssize(rows) <= most) return {rows.begin(), rows.end()};
  const kernels::Permutation permutation(kernels::subkey(0, "report"),
                                         static_cast<std::uint32_t>(rows.size()));
  std::vector<std::int32_t> some(most);
  for (Index i = 0; i < most; ++i) some[i] = rows[permutation(static_cast<std::uint32_t>(i))];
  std::ranges::sort(some);
  return some;
}

Dataset select_rows(const Dataset& data, std::span<const std::int32_t> rows) {
  const Dataset::Data& all = data.data();
  auto some = std::make_shared<Dataset::Data>();
  some->source = all.source;
  some->classes = all.classes;
  some->columns = all.columns;
  std::visit([&](const auto& inputs) { some->inputs = rows_at(inputs, rows); }, all.inputs);
  for (const std::int32_t row : rows) some->names.push_back(data.name(row));
  if (all.clean) some->clean = rows_at(*all.clean, rows);
  if (all.boxes) {
    some->boxes = {items_at(all.boxes->files, rows), items_at(all.boxes->sizes, rows),
                   items_at(all.boxes->boxes, rows)};
  }
  return Dataset(std::move(some));
}

}  // namespace covey::engine

// The public Dataset.
#include "engine/tasks/dataset.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/ops/ops.h"
#include "io/checksum.h"

namespace covey {
namespace engine {

static_assert(io::kUnknownBase == kernels::kBaseN);

void SequenceRows::append(const io::Sequences& more) {
  for (Index i = 0; i < more.rows(); ++i) {
    ranges.push_back({std::ssize(bases) + more.starts[i], more.starts[i + 1] - more.starts[i]});
  }
  bases.insert(bases.end(), more.bases.begin(), more.bases.end());
  t_count += more.t_count;
  u_count += more.u_count;
}

void SequenceRows::append(const SequenceRows& more) {
  for (const auto [start, length] : more.ranges)
    ranges.push_back({std::ssize(bases) + start, length});
  bases.insert(bases.end(), more.bases.begin(), more.bases.end());
  t_count += more.t_count;
  u_count += more.u_count;
}

Index SequenceRows::longest() const {
  return std::ranges::max(ranges, {}, &kernels::BaseRange::length).length;
}

std::string checksum_of(const Dataset& data) {
  std::uint64_t sum = 0;
  const auto add = [&](const auto& values) {
    sum = io::checksum(std::as_bytes(std::span(values)), sum);
  };
  add(data.data().targets);
  if (const auto* array = std::get_if<Array>(&data.data().inputs)) {
    add(array->values);
  } else if (const auto* sequences = std::get_if<SequenceRows>(&data.data().inputs)) {
    add(sequences->ranges);
    add(sequences->bases);
  } else {
    add(std::get<ImageRows>(data.data().inputs).fingerprints);
  }
  if (const auto& clean = data.data().clean) add(clean->fingerprints);
  if (const auto& rows = data.data().boxes) {
    add(rows->sizes);
    for (const auto& boxes : rows->boxes) {
      add(std::array{boxes.size()});
      for (const io::TrueBox& each : boxes) {
        add(std::array{each.box});
        add(std::array{each.difficult, each.crowd});
      }
    }
  }
  for (const std::string& name : data.data().classes) add(name);
  return io::to_hex(sum);
}

const char* kind_of_rows(const Dataset& data) {
  return std::array{"arrays", "sequences", "images"}.at(data.data().inputs.index());
}

}  // namespace engine

namespace {

using engine::require;

void check_finite(const std::vector<float>& values, std::int64_t rows, const char* what) {
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  throw InputError(fmt::format("row {} of the {} holds {}, which is not a finite number",
                               (bad - values.begin()) / (std::ssize(values) / rows) + 1, what,
                               *bad));
}

void check_targets(const std::vector<float>& targets, std::int64_t rows, std::int64_t per_row = 1) {
  require(per_row > 0, "a row cannot have {} targets", per_row);
  const auto count = std::ssize(targets);
  require(count == 0 || (count / per_row == rows && count % per_row == 0),
          "there are {} targets for {} rows{}", count, rows,
          per_row == 1 ? "" : fmt::format(" of {}", per_row));
  check_finite(targets, rows, "targets");
}

}  // namespace

Dataset::Dataset(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

Dataset Dataset::from_arrays(Array inputs, std::vector<float> targets,
                             std::int64_t targets_per_row) {
  const Shape shape = inputs.shape;
  require(shape.size() >= 2 && std::ranges::min(shape) > 0,
          "the inputs must be [rows, features...] with no empty axis, not {}", to_string(shape));
  require(element_count(shape) == std::ssize(inputs.values),
          "the inputs have {} values for the shape {}", inputs.values.size(), to_string(shape));
  check_finite(inputs.values, shape[0], "inputs");
  check_targets(targets, shape[0], targets_per_row);
  return Dataset(std::make_shared<Data>(Data{"the arrays", std::move(inputs), std::move(targets)}));
}

Dataset Dataset::from_sequences(const std::vector<std::string>& sequences,
                                std::vector<float> targets) {
  require(!sequences.empty(), "there are no sequences");
  check_targets(targets, std::ssize(sequences));
  io::Sequences coded;
  for (const std::string& letters : sequences) {
    io::append_sequence(coded, letters, fmt::format("sequence {}", coded.rows() + 1));
  }
  engine::SequenceRows rows;
  rows.append(coded);
  return Dataset(
      std::make_shared<Data>(Data{"the sequences", std::move(rows), std::move(targets)}));
}

const Dataset::Data& Dataset::data() const {
  require(data_ != nullptr, "the data set is empty");
  return *data_;
}

std::int64_t Dataset::rows() const {
  if (!data_) return 0;
  if (const auto* array = std::get_if<Array>(&data_->inputs)) return array->shape.front();
  if (const auto* images = std::get_if<engine::ImageRows>(&data_->inputs))
    return std::ssize(images->ranges);
  return std::ssize(std::get<engine::SequenceRows>(data_->inputs).ranges);
}

std::string Dataset::name(std::int64_t row) const {
  require(row >= 0 && row < rows(), "there is no row {} among {}", row, rows());
  const std::vector<std::string>& names = data().names;
  return row < std::ssize(names) && !names[row].empty() ? names[row] : std::to_string(row + 1);
}

std::filesystem::path Dataset::file(std::int64_t row) const {
  require(row >= 0 && row < rows(), "there is no row {} among {}", row, rows());
  const auto& boxes = data().boxes;
  return boxes && !boxes->files.empty() ? boxes->files[row] : std::filesystem::path();
}

}  // namespace covey

// Pairs arrays of inputs with their labels: IDX, NumPy and CIFAR's batches.
#include "io/sets/labelled_arrays.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/line_reader.h"
#include "io/sets/services.h"
#include "io/sets/targets.h"
#include "io/text.h"

namespace covey::io {
namespace {

/// A record is one label, or CIFAR-100's coarse and fine ones, and then three planes of 32x32.
constexpr std::int64_t kCifarPixelBytes = 3 * 32 * 32;

std::int64_t cifar_label_bytes(const StoredArray& batch) {
  const std::int64_t size = batch.bytes.size;
  const bool may_have_two = size % (kCifarPixelBytes + 2) == 0;
  if (size == 0 || (!may_have_two && size % (kCifarPixelBytes + 1) != 0)) {
    batch.fail(
        fmt::format("its {} bytes are no whole number of CIFAR's records, which take 3073 "
                    "or 3074; the file is truncated or of another kind",
                    size));
  }
  if (size % (kCifarPixelBytes + 1) != 0) return 2;
  for (std::int64_t at = 0; may_have_two && at < size; at += kCifarPixelBytes + 1) {
    if (batch.number_at(at) >= 10) return 2;
  }
  return 1;
}

/// One name on each line. None if there is no such file.
std::vector<std::string> cifar_classes(const std::filesystem::path& file, std::size_t most) {
  std::vector<std::string> names;
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return names;
  for (ListedName& name : read_name_list(file)) names.push_back(std::move(name.text));
  // A title line would give every class its neighbour's name.
  if (names.size() > most) {
    throw InputError(
        fmt::format("{}: it has {} names, but these batches have {} classes; keep one name on each "
                    "line, and nothing else",
                    file.string(), names.size(), most));
  }
  return names;
}

LabelledArray read_cifar_batch(const Source& source, const SetRequest& request) {
  StoredArray batch{.name = source.name(), .bytes = map_file(source.path)};
  const std::int64_t label_bytes = cifar_label_bytes(batch);
  const std::int64_t record = label_bytes + kCifarPixelBytes;
  batch.shape = {batch.bytes.size / record, 3, 32, 32};
  batch.strides = {record, 32 * 32, 32, 1};

  Targets targets;
  if (request.targets) {
    const bool coarse = lower_case(request.target_column) == "coarse";
    const char* const of_hundred = coarse ? "coarse_label_names.txt" : "fine_label_names.txt";
    const char* const meta = label_bytes == 1 ? "batches.meta.txt" : of_hundred;
    const std::size_t most = label_bytes == 1 ? 10 : (coarse ? 20 : 100);
    targets.classes = cifar_classes(source.path.parent_path() / meta, most);
    for (std::int64_t row = 0; row < batch.shape[0]; ++row) {
      const double label = batch.number_at(row * record + (coarse ? 0 : label_bytes - 1));
      if (!targets.classes.empty() && label >= static_cast<double>(targets.classes.size())) {
        batch.fail(fmt::format("record {} has the label {}, but {} names only {}", row + 1, label,
                               meta, count_of(std::ssize(targets.classes), "class")));
      }
      targets.values.push_back(static_cast<float>(label));
    }
  }
  batch.bytes = batch.bytes.from(label_bytes);
  return {.inputs = std::move(batch), .targets = std::move(targets)};
}

/// Where the 1 is in a row of zeros.
double one_hot_label(const StoredArray& labels, std::int64_t row) {
  std::int64_t zeros = 0;
  std::int64_t one = -1;
  for (std::int64_t column = 0; column < labels.shape[1]; ++column) {
    const double value = labels.number_at(row * labels.strides[0] + column * labels.strides[1]);
    zeros += value == 0 ? 1 : 0;
    if (value == 1) one = column;
  }
  if (one < 0 || zeros + 1 != labels.shape[1]) {
    labels.fail(
        fmt::format("the shape is {}, but the row at index {} is not one-hot; each row of "
                    "the inputs takes one target",
                    covey::to_string(labels.shape), row));
  }
  return static_cast<double>(one);
}

Targets targets_for(const StoredArray& inputs, const StoredArray& labels) {
  const std::int64_t rows = inputs.shape[0];
  const bool one_each = element_count(labels.shape) == rows;
  if (labels.shape[0] != rows ||
      (!one_each && (labels.shape.size() != 2 || labels.type.is_text()))) {
    labels.fail(fmt::format("the shape is {}, but {} needs a label for each of its {}",
                            covey::to_string(labels.shape), inputs.name, count_of(rows, "row")));
  }
  if (labels.type.is_text()) {
    std::vector<std::string> words(rows);
    for (std::int64_t row = 0; row < rows; ++row)
      words[row] = labels.text_at(row * labels.strides[0]);
    return classes_from(words);
  }
  Targets targets;
  for (std::int64_t row = 0; row < rows; ++row) {
    const double value =
        one_each ? labels.number_at(row * labels.strides[0]) : one_hot_label(labels, row);
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) {
      labels.fail(fmt::format("the label at index {} is {}; remove that row", row, value));
    }
    targets.values.push_back(static_cast<float>(value));
  }
  return targets;
}

/// The shape of the array that is the likeliest to hold inputs: the one with the most axes, and
/// then with the most columns.
Shape shape_of_inputs(std::span<const Source> sources) {
  Shape best;
  for (const Source& source : sources) {
    if (source.kind != Source::Kind::array || is_named_as_labels(source)) continue;
    Shape shape = array_shape(source);
    if (shape.size() > best.size() || (shape.size() == best.size() && shape.back() > best.back())) {
      best = std::move(shape);
    }
  }
  return best;
}

bool holds_labels(const Source& array, const Shape& inputs) {
  const Shape shape = array_shape(array);
  if (shape.size() > 2 || inputs.size() < 2) return false;
  return shape.size() < inputs.size() || is_named_as_labels(array) ||
         (shape[1] == 1 && inputs[1] > 1);
}

}  // namespace

std::vector<LabelledArray> read_labelled_arrays(std::span<const Source> sources,
                                                const SetRequest& request) {
  const Shape input_shape = shape_of_inputs(sources);
  std::vector<Source> inputs;
  std::vector<Source> labels;
  for (const Source& source : sources) {
    if (source.kind != Source::Kind::array && source.kind != Source::Kind::cifar) {
      throw InputError(
          fmt::format("{}: this is no array, unlike other paths of the same set; give "
                      "a set in one form",
                      source.name()));
    }
    const bool is_labels = source.kind == Source::Kind::array && holds_labels(source, input_shape);
    // Such as the ids or weights that were saved with x and y.
    if (is_labels && source.beside_named_labels) continue;
    (is_labels ? labels : inputs).push_back(source);
  }
  if (!labels.empty() && labels.size() != inputs.size()) {
    throw InputError(fmt::format("{}: the paths give {} of inputs but {} of labels",
                                 labels[0].name(), count_of(std::ssize(inputs), "array"),
                                 labels.size()));
  }

  std::vector<LabelledArray> arrays;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].kind == Source::Kind::cifar) {
      arrays.push_back(read_cifar_batch(inputs[i], request));
      continue;
    }
    LabelledArray& array = arrays.emplace_back(LabelledArray{.inputs = read_array(inputs[i])});
    if (array.inputs.type.is_text()) array.inputs.fail("the array holds text, not numbers");
    if (!request.targets) continue;
    const std::optional<Source> own = labels.empty() ? labels_beside(inputs[i]) : labels[i];
    if (own) array.targets = targets_for(array.inputs, read_array(*own));
  }
  return arrays;
}

void refuse_unlabelled(const StoredArray& inputs) {
  inputs.fail(fmt::format(
      "there are no labels for it; list their array after it, or put that beside it and name the "
      "two as x_train.npy and y_train.npy or as images and labels{}",
      inputs.shape.size() == 2 ? "; or set data.target_column to a column's number" : ""));
}

}  // namespace covey::io

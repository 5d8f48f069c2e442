// The task for rows of numbers, from a program's memory or from a table.
#include <cmath>

#include "engine/ops/ops.h"
#include "engine/tasks/reading.h"
#include "io/checksum.h"

namespace covey::engine {
namespace {

const Array& array_of(const Dataset& data) {
  const auto* array = std::get_if<Array>(&data.data().inputs);
  require(array != nullptr, "the model takes arrays, but was given {}; set its task",
          kind_of_rows(data));
  return *array;
}

Shape row_shape(const Array& array) { return {array.shape.begin() + 1, array.shape.end()}; }

Shape learned_shape(const Settings& learned) {
  require(learned.contains("input_shape"), "the shape of the model's input is not known");
  Shape shape;
  for (const Value& size : learned.at("input_shape").list()) shape.push_back(size.integer());
  return shape;
}

/// Adds each column's mean and deviation. A constant column is only centred.
void learn_scales(const Array& table, Settings& learned) {
  const Index rows = table.shape.front();
  const Index width = table.shape.back();
  std::vector<double> means(width);
  std::vector<double> scales(width);
  for (Index i = 0; i < rows * width; ++i) means[i % width] += table.values[i];
  for (double& mean : means) mean /= static_cast<double>(rows);
  for (Index i = 0; i < rows * width; ++i)
    scales[i % width] += std::pow(table.values[i] - means[i % width], 2);
  for (double& scale : scales) scale = scale > 0 ? std::sqrt(scale / static_cast<double>(rows)) : 1;
  learned["column_mean"] = Value::List(means.begin(), means.end());
  learned["column_scale"] = Value::List(scales.begin(), scales.end());
}

Table standardised_table(const Dataset& data, const Settings& learned) {
  const Array& array = array_of(data);
  if (!learned.contains("column_mean"))
    return Table::of(std::make_shared<Dataset>(data), array.values);
  const std::vector<double> means = reals_of(learned.at("column_mean"));
  const std::vector<double> scales = reals_of(learned.at("column_scale"));
  require(std::ssize(means) == array.shape.back() && scales.size() == means.size(),
          "the model's scales do not fit its {} columns", array.shape.back());
  const auto values = std::make_shared<std::vector<float>>(array.values);
  for (std::size_t i = 0; i < values->size(); ++i) {
    const std::size_t column = i % means.size();
    (*values)[i] = static_cast<float>(((*values)[i] - means[column]) / scales[column]);
  }
  return Table::of(values, *values);
}

class ArrayTask final : public TaskDefinition {
 public:
  std::vector<Key> keys() const override {
    return {target_column_key(),
            header_key(),
            decimal_key(),
            {.name = "data.standardize",
             .type = Key::Type::flag,
             .fallback = true,
             .help = "Whether the columns of a table from a file get mean 0 and deviation 1"}};
  }

  Dataset read(const ReadRequest& request, const ResolvedSpec& spec,
               Runtime& runtime) const override {
    io::NumberRequest asked{.set = set_request(request, spec)};
    if (const Settings* learned = request.learned) {
      asked.features = element_count(learned_shape(*learned));
      if (learned->contains("columns")) asked.columns = texts_of(learned->at("columns"));
    }
    io::NumberTable table = io::read_numbers(asked, services_of(runtime));
    if (request.learned != nullptr && table.inputs.shape.back() == asked.features) {
      const Index rows = table.inputs.shape.front();
      table.inputs.shape = learned_shape(*request.learned);
      table.inputs.shape.insert(table.inputs.shape.begin(), rows);
    }
    return Dataset(
        std::make_shared<Dataset::Data>(Dataset::Data{.source = source_of(request),
                                                      .inputs = std::move(table.inputs),
                                                      .targets = std::move(table.targets.values),
                                                      .names = std::move(table.names),
                                                      .classes = std::move(table.targets.classes),
                                                      .columns = std::move(table.columns)}));
  }

  Settings learn(const Dataset& train, ResolvedSpec& spec,
                 const Runtime& /*runtime*/) const override {
    const Shape shape = row_shape(array_of(train));
    Settings learned{{"input_shape", Value::List(shape.begin(), shape.end())}};
    const auto& columns = train.data().columns;
    if (!columns) return learned;
    if (!columns->empty()) learned["columns"] = Value::List(columns->begin(), columns->end());
    if (spec["data.standardize"].flag()) learn_scales(array_of(train), learned);
    return learned;
  }

  Settings assume(ResolvedSpec& /*spec*/, Index inputs_of_first_layer) const override {
    return {{"input_shape", Value::List{inputs_of_first_layer}}};
  }

  Inputs inputs(const Dataset& data, const Settings& learned,
                const ResolvedSpec& /*spec*/) const override {
    const Array& array = array_of(data);
    const Shape shape = row_shape(array);
    require(shape == learned_shape(learned),
            "each row of the arrays is {}, but the model was trained on {}", to_string(shape),
            to_string(learned_shape(learned)));
    return {.rows = data.rows(),
            .row_elements = element_count(shape),
            .tables = {standardised_table(data, learned)},
            .record = [shape](Tensor rows) {
              return gather_rows(rows, rows.graph().table(kFirstInputTable), shape);
            }};
  }

  Dataset example(const Settings& learned, const ResolvedSpec& /*spec*/) const override {
    Shape shape = learned_shape(learned);
    shape.insert(shape.begin(), 1);
    return Dataset::from_arrays({shape, std::vector<float>(element_count(shape))});
  }

  std::vector<std::uint64_t> fingerprints(const Dataset& data,
                                          const ResolvedSpec& /*spec*/) const override {
    const Array& array = array_of(data);
    const Index width = element_count(row_shape(array));
    std::vector<std::uint64_t> result(data.rows());
    for (Index row = 0; row < data.rows(); ++row) {
      result[row] =
          io::checksum(std::as_bytes(std::span(array.values).subspan(row * width, width)));
    }
    return result;
  }
};

}  // namespace

const TaskDefinition& array_task() {
  static const ArrayTask task;
  return task;
}

}  // namespace covey::engine

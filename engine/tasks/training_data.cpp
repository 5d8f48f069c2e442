// Loading a run's data.
#include "engine/tasks/training_data.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/ops/ops.h"

namespace covey::engine {
namespace {

using kernels::subkey;
using Rows = std::vector<std::int32_t>;

constexpr Index kHoldOutParts = 10;
/// With shuffles for negatives: enough pairs that the luck of the shuffles decides no ranking.
constexpr Index kValidationPairs = 5000;
constexpr Index kSamplePairs = 20000;
constexpr Index kSampleImageBytes = 1 << 20;

Rows first_rows(Index count) {
  require(count <= std::numeric_limits<std::int32_t>::max(),
          "there are {} rows, and the limit is 2^31 - 1", count);
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// Deals the rows out at random, a class at a time, so that every part has its share of each.
std::vector<Index> deal(const Examples& examples, const Objective& objective, Index parts,
                        std::uint64_t key) {
  const kernels::Permutation permutation(key, static_cast<std::uint32_t>(examples.drawn));
  Rows order = first_rows(examples.drawn);
  for (std::int32_t& row : order) row = static_cast<std::int32_t>(permutation(row));
  if (objective.classifies())
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::int32_t row) { return examples.targets[row]; });
  std::vector<Index> part_of(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) part_of[order[i]] = i % parts;
  return part_of;
}

Index count_among(std::vector<std::uint64_t> known, const std::vector<std::uint64_t>& rows) {
  std::ranges::sort(known);
  return std::ranges::count_if(
      rows, [&](std::uint64_t row) { return std::ranges::binary_search(known, row); });
}

class Loader {
 public:
  Loader(const Model& model, ResolvedSpec& spec, Runtime& runtime)
      : model_(model),
        task_(definition_of(model.task)),
        spec_(spec),
        runtime_(runtime),
        seed_(spec["seed"].integer()) {}

  TrainingData load(const Splits& given) {
    if (!spec_["model.weights"].empty()) {
      data_.start = read_given_weights(spec_["model.weights"].text(), model_);
      take_settings(*data_.start, spec_, runtime_);
    }
    const Dataset train = split("train", given.train);
    require(static_cast<bool>(train), "there is no training data: give --train, or set data.train");
    const Dataset negatives = read_negatives(task_, spec_, "train", runtime_);
    if (negatives) data_.checksums["negatives"] = checksum_of(negatives);
    data_.objective = choose_objective(model_, train, spec_, runtime_);
    data_.train = examples_of(train, negatives, data_.objective, runtime_);
    data_.learned = task_.learn(data_.train.data, spec_, runtime_);
    data_.objective.store(data_.learned);
    keep_scales();
    if (data_.start && data_.objective.detects())
      drop_foreign_anchors(*data_.start, data_.objective.classes());

    const Dataset valid = split("valid", given.valid);
    const Dataset test = split("test", given.test);
    warn_without_weights();
    warn_of_labels(train, negatives);
    warn_of_overlap(valid, "validation");
    warn_of_overlap(test, "test");
    if (valid) {
      use_validation_set(valid);
    } else {
      cut_folds();
    }
    if (test) data_.test = test_examples(test, {}, data_.objective, spec_, runtime_);

    data_.sample = data_.lists.add(data_.train.cycled(sample_rows(), kSamplePairs));
    data_.train_inputs = task_.inputs(data_.train.data, data_.learned, spec_);
    // With folds they are the same tables, which a GPU then holds once.
    data_.valid_inputs =
        valid ? task_.inputs(data_.valid.data, data_.learned, spec_) : data_.train_inputs;
    const auto targets =
        std::make_shared<std::vector<float>>(data_.objective.standardised(data_.train.targets));
    data_.standardised_targets = Table::of(targets, *targets);
    return std::move(data_);
  }

 private:
  /// What the weights to start from know of their table, whose columns they expect again.
  const Settings* inherited_table() const {
    const bool known =
        data_.start && data_.start->origin && data_.start->origin->task.contains("input_shape");
    return known ? &data_.start->origin->task : nullptr;
  }

  void keep_scales() {
    const Settings* inherited = inherited_table();
    if (inherited == nullptr || !inherited->contains("column_mean")) return;
    const auto shape = data_.learned.find("input_shape");
    if (shape == data_.learned.end() || shape->second != inherited->at("input_shape")) return;
    for (const char* key : {"column_mean", "column_scale"}) data_.learned[key] = inherited->at(key);
  }

  Dataset split(const std::string& name, Dataset dataset) {
    const std::string key = "data." + name;
    if (dataset) {
      spec_.settle(key, {});
      dataset = task_.adopt(dataset);
    } else if (!spec_[key].empty()) {
      dataset = task_.read({.paths = paths_of(spec_[key]),
                            .split = name,
                            .learned = name == "train" ? inherited_table() : &data_.learned,
                            .for_a_run = true},
                           spec_, runtime_);
    }
    if (!dataset) return dataset;
    data_.checksums[name] = checksum_of(dataset);
    data_.scan_seconds += dataset.data().scan_seconds;
    data_.decode_seconds += dataset.data().decode_seconds;
    return dataset;
  }

  /// All of them; but a denoiser's outputs are as large as its inputs, so it gets a spread of rows.
  Rows sample_rows() const {
    Rows rows = first_rows(data_.train.drawn);
    if (model_.task != Task::denoising) return rows;
    const Index bytes = std::get<ImageRows>(data_.train.data.data().inputs).bytes.bytes;
    const Index step = kernels::ceil_div(bytes, kSampleImageBytes);
    std::erase_if(rows, [&](std::int32_t row) { return row % step != 0; });
    return rows;
  }

  Index count_shared(const Dataset& among, const Dataset& rows) const {
    return count_among(task_.fingerprints(among, spec_), task_.fingerprints(rows, spec_));
  }

  void warn_without_weights() const {
    const Backbone& backbone = model_.backbone;
    if (data_.start || backbone.name.empty()) return;
    runtime_.warn(fmt::format(
        "{} starts without pretrained weights, and so needs many thousands of images; set "
        "model.weights to a {}'s{}",
        model_.name, backbone.name, backbone.source.empty() ? "" : ", such as " + backbone.source));
  }

  void warn_of_overlap(const Dataset& other, const char* role) const {
    const Index shared = other ? count_shared(data_.train.data, other) : 0;
    if (shared == 0) return warn_of_shared_partners(other, role);
    runtime_.warn(fmt::format(
        "{} of the {} {} rows also occur in the training data, so the {} figures may be too good",
        shared, other.rows(), role, role));
  }

  /// Splits often number their files alike, and one folder of targets then seems to serve both.
  void warn_of_shared_partners(const Dataset& other, const char* role) const {
    const std::optional<ImageRows>& own = data_.train.data.data().clean;
    if (!own || !other || !other.data().clean) return;
    const Index shared = count_among(own->fingerprints, other.data().clean->fingerprints);
    if (shared == 0) return;
    runtime_.warn(fmt::format(
        "{} of the {} {} images are paired with targets of the training data; to give each split "
        "its own, let data.targets name one folder that holds train/, valid/ and test/",
        shared, other.rows(), role));
  }

  void warn_of_labels(const Dataset& train, const Dataset& negatives) const {
    if (const Index shared = negatives ? count_shared(train, negatives) : 0; shared > 0) {
      runtime_.warn(fmt::format("{} of the {} negatives also occur in {}", shared, negatives.rows(),
                                train.data().source));
    }
    if (data_.objective.kind() != Objective::Kind::binary ||
        data_.train.lacks_negatives(data_.objective))
      return;
    for (const float label : {0.0F, 1.0F}) {
      if (std::ranges::count(data_.train.targets, label) > 1) continue;
      runtime_.warn(fmt::format(
          "only one training row has the label {}, too few both to learn from and to validate on",
          label));
    }
  }

  /// `fewest` is the size of the smallest list that a member trains on.
  void supply_negatives(Index fewest) {
    data_.everything = data_.lists.add_all(data_.train.drawn);
    if (!data_.train.lacks_negatives(data_.objective)) return;
    const Index copies = kernels::ceil_div(spec_["data.min_negatives"].integer(), fewest);
    add_shuffles(data_.train, copies, subkey(seed_, "training shuffles"), runtime_.pool());
    runtime_.note(
        fmt::format("the training data has only positives, so dinucleotide shuffles are its "
                    "negatives, {} for each",
                    data_.train.partners));
  }

  void use_validation_set(const Dataset& valid) {
    if (spec_.is_given("sweep.folds") && spec_["sweep.folds"].integer() != 1) {
      runtime_.warn("sweep.folds is taken as 1, since there is a validation set");
    }
    spec_.settle("sweep.folds", 1);
    data_.valid = examples_of(valid, {}, data_.objective, runtime_);
    supply_negatives(data_.train.drawn);
    if (data_.valid.lacks_negatives(data_.objective)) {
      runtime_.note(
          "the validation data has only positives, so shuffles of them are its negatives");
      add_shuffles(data_.valid, kernels::ceil_div(kValidationPairs, valid.rows()),
                   subkey(seed_, "validation shuffles"), runtime_.pool());
    }
    data_.folds = {{data_.everything, data_.lists.add(data_.valid.cycled(first_rows(valid.rows()),
                                                                         kValidationPairs))}};
  }

  void cut_folds() {
    const Index folds = spec_["sweep.folds"].integer();
    const Index rows = data_.train.drawn;
    const std::string source = data_.train.data.data().source;
    require(rows > 1,
            "{}: there is only one row, which cannot be split into folds; give more, or a "
            "validation set",
            source);
    if (folds > rows) {
      spec_.refuse("sweep.folds",
                   fmt::format("sweep.folds is {}, but {} has only {} rows; set sweep.folds lower",
                               folds, source, rows));
    }
    const Index parts = folds == 1 ? kHoldOutParts : folds;
    const std::vector<Index> part_of =
        deal(data_.train, data_.objective, parts, subkey(seed_, "folds"));
    supply_negatives(rows - kernels::ceil_div(rows, parts));
    data_.valid = data_.train;
    for (Index fold = 0; fold < folds; ++fold) {
      Rows train;
      Rows valid;
      for (std::int32_t row = 0; row < rows; ++row)
        (part_of[row] == fold ? valid : train).push_back(row);
      data_.folds.push_back(
          {data_.lists.add(train), data_.lists.add(data_.valid.cycled(valid, kValidationPairs))});
    }
  }

  const Model& model_;
  const TaskDefinition& task_;
  ResolvedSpec& spec_;
  Runtime& runtime_;
  std::uint64_t seed_;
  TrainingData data_;
};

}  // namespace

RowList RowLists::add(std::span<const std::int32_t> rows) {
  const RowList list{std::ssize(*rows_), std::ssize(rows)};
  rows_->insert(rows_->end(), rows.begin(), rows.end());
  return list;
}

RowList RowLists::add_all(Index count) { return add(first_rows(count)); }

std::vector<Table> TrainingData::tables() const {
  std::vector<Table> result(kFirstInputTable);
  result[kListTable] = lists.table();
  result[kTargetTable] = standardised_targets;
  result.insert(result.end(), train_inputs.tables.begin(), train_inputs.tables.end());
  return result;
}

TrainingData load_training_data(const Model& model, const Splits& given, ResolvedSpec& spec,
                                Runtime& runtime) {
  return Loader(model, spec, runtime).load(given);
}

}  // namespace covey::engine

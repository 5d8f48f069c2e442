// A trained network or ensemble, and the .covey files that hold one.
#pragma once

#include <covey/boxes.h>
#include <covey/context.h>
#include <covey/dataset.h>
#include <covey/image.h>
#include <covey/model.h>
#include <covey/spec.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

/// By name: "loss", then "accuracy" for a classifier, with "auc" if it has two classes; "pearson"
/// and "spearman" for a regressor; "psnr" for a denoiser; "map50" for a detector. A metric that the
/// data leaves undefined is NaN.
using Metrics = std::map<std::string, double, std::less<>>;

struct Evaluation {
  std::int64_t rows = 0;
  Metrics metrics{};
};

/// What a detector found in one image.
struct Detections {
  std::int64_t height = 0;  ///< Of the upright source image, in whose pixels the boxes are.
  std::int64_t width = 0;
  std::vector<Box> boxes{};  ///< The most confident first. Labels number the predictor's classes().
};

struct LoadOptions {
  std::string member{};  ///< Only this member, of the file or of the whole run.
  Spec overrides{};      ///< Such as model.window, or how to read data files.
};

/// Immutable and cheap to copy. Several threads may use one at once.
class Predictor {
 public:
  /// From a .covey file, or from a run folder's ensemble.covey, else its best.covey. A file holds
  /// no graph, so its model must be among `models`.
  static Predictor load(const std::filesystem::path& path, const std::vector<Model>& models,
                        const LoadOptions& options = {});

  /// From a safetensors file, or one that the model's `read_foreign` understands.
  static Predictor import_from(const std::filesystem::path& file, const Model& model,
                               const Spec& overrides = {});

  /// As a .covey file, unless the name ends in .onnx, or in .safetensors for one network's weights.
  void save(const std::filesystem::path& file) const;

  /// Reads files or folders in the formats of the model's task, to predict.
  Dataset read(const std::vector<std::filesystem::path>& paths, const Context& context = {}) const;

  /// The raw outputs, row after row: a logit for each of classes(), or else one logit, or a value
  /// for each target in its own units. A denoiser gives each image's pixels, and a detector the
  /// output of nn::boxes. An Array is taken as by Dataset::from_arrays.
  std::vector<float> predict(const Dataset& data, const Context& context = {}) const;
  std::vector<float> predict(const Array& inputs, const Context& context = {}) const;

  /// Passes on each denoised image in turn, at its source's size and depth.
  using OnImage = std::function<void(std::int64_t row, const Image& image)>;
  void denoise(const Dataset& data, const OnImage& on_image, const Context& context = {}) const;

  /// For each image, the boxes that score at least model.threshold, less those that overlap a
  /// better one of their class by more than model.overlap.
  std::vector<Detections> detect(const Dataset& data, const Context& context = {}) const;

  Evaluation evaluate(const Dataset& data, const Context& context = {}) const;
  /// The same on files or folders, joined by those of data.negatives if the overrides set it.
  Evaluation evaluate(const std::vector<std::filesystem::path>& paths,
                      const Context& context = {}) const;

  /// Whether outputs are logits. Their softmax gives the probabilities of classes(); if that is
  /// empty, the sigmoid of the one logit is the probability of label 1.
  bool classifies() const;
  std::vector<std::string> classes() const;  ///< A classifier's or a detector's.
  bool denoises() const;
  bool detects() const;
  /// "ACGT" or "ACGU" for a model of sequences; otherwise empty.
  std::string alphabet() const;

  /// The ids of its networks: one, or several for an ensemble.
  std::vector<std::string> members() const;
  /// With the running statistics. Only an ensemble needs the member's id.
  Weights weights(std::string_view member = {}) const;

  struct Data;                                           ///< For covey's own use.
  explicit Predictor(std::shared_ptr<const Data> data);  ///< For covey's own use.

 private:
  std::shared_ptr<const Data> data_;
};

/// What a .covey file says of itself.
struct FileInfo {
  struct Member {
    std::string id{};
    std::int64_t step = 0;
    double weight = 1;    ///< Its share of an ensemble's output.
    Settings settings{};  ///< What its trial drew from the spec's samplers.
    std::map<std::string, Shape> tensors{};
  };

  std::filesystem::path file{};
  int format = 0;
  std::string written_by{};  ///< covey's version.
  std::string kind{};        ///< "model", "ensemble" or "members".
  std::string model{};
  std::string run{};  ///< The run's id; empty for an import.
  std::string spec{};
  Settings task{};  ///< What the task learned from the data, such as the targets' scale.
  std::vector<Member> members{};
};

/// Describes a .covey file, or a run folder's model, after verifying every checksum in it.
FileInfo inspect(const std::filesystem::path& path);

}  // namespace covey

// The structure of ONNX files. What they compute is checked by bench/peers/check_onnx.py.
#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;

/// A protobuf message's fields by number, with integers in decimal. Throws if it is cut short.
class WireMessage {
 public:
  explicit WireMessage(std::string_view bytes) {
    const auto take = [&](std::size_t count) {
      if (count > bytes.size()) throw std::runtime_error("a field runs past its message");
      return std::exchange(bytes, bytes.substr(count)).substr(0, count);
    };
    const auto varint = [&] {
      std::uint64_t value = 0;
      for (int shift = 0;; shift += 7) {
        const auto byte = static_cast<std::uint8_t>(take(1).front());
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return value;
      }
    };
    while (!bytes.empty()) {
      const std::uint64_t tag = varint();
      fields_[tag >> 3].emplace_back(tag % 8 == 0 ? std::to_string(varint())
                                                  : std::string(take(tag % 8 == 5 ? 4 : varint())));
    }
  }

  std::vector<std::string> all(std::uint64_t field) const {
    return fields_.contains(field) ? fields_.at(field) : std::vector<std::string>();
  }
  std::string one(std::uint64_t field) const { return all(field).at(0); }
  WireMessage inner(std::uint64_t field) const { return WireMessage(one(field)); }

 private:
  std::map<std::uint64_t, std::vector<std::string>> fields_;
};

/// What a file says, once it is known that each name is made once and before it is read.
struct OnnxFile {
  explicit OnnxFile(const Predictor& predictor) {
    const testing::ScratchFolder folder;
    predictor.save(folder / "model.onnx");
    const WireMessage model(testing::read_file(folder / "model.onnx"));
    EXPECT_EQ(model.inner(8).one(2), "17");
    for (const std::string& entry : model.all(14))
      metadata[WireMessage(entry).one(1)] = WireMessage(entry).one(2);
    const WireMessage graph = model.inner(7);
    input = axes_of(graph.inner(11));
    output = axes_of(graph.inner(12));

    std::set<std::string> known{"input"};
    for (const std::string& bytes : graph.all(5)) {
      const WireMessage tensor(bytes);
      std::size_t size = tensor.one(2) == "1" ? 4 : 8;
      for (const std::string& axis : tensor.all(1)) size *= std::stoul(axis);
      EXPECT_EQ(tensor.one(9).size(), size);
      EXPECT_TRUE(known.insert(tensor.one(8)).second) << tensor.one(8);
      constants[tensor.one(8)] = tensor.one(9);
    }
    for (const std::string& bytes : graph.all(1)) {
      const WireMessage node(bytes);
      for (const std::string& name : node.all(1)) EXPECT_TRUE(known.contains(name)) << name;
      EXPECT_TRUE(known.insert(node.one(2)).second) << node.one(2);
      ops.push_back(node.one(4));
    }
    EXPECT_TRUE(known.contains("output"));
  }

  static std::vector<std::string> axes_of(const WireMessage& port) {
    std::vector<std::string> axes;
    for (const std::string& bytes : port.inner(2).inner(1).inner(2).all(1)) {
      const WireMessage axis(bytes);
      axes.push_back(axis.one(axis.all(1).empty() ? 2 : 1));
    }
    return axes;
  }

  std::vector<std::string> input;
  std::vector<std::string> output;
  std::vector<std::string> ops;
  std::map<std::string, std::string> constants;
  std::map<std::string, std::string> metadata;
};

Predictor stepped_once(const Model& model, const Dataset& data, Spec spec = {}) {
  return train(model, data, spec.set("train.steps", 1).set("train.batch", 2)).best();
}

Predictor of_layers(const Value::List& layers, const Dataset& data) {
  return stepped_once(models::sequential(), data, Spec().set("model.layers", layers));
}

TEST(Onnx, ARegressorHoldsItsWeightsAndRestoresItsTargets) {
  const Predictor predictor = stepped_once(mlp(), linear_rows(20));
  const OnnxFile file(predictor);
  EXPECT_THAT(file.input, ElementsAre("batch", "3"));
  EXPECT_THAT(file.output, ElementsAre("batch", "1"));
  EXPECT_THAT(file.ops, ElementsAre("Gemm", "Relu", "Gemm", "Relu", "Gemm", "Reshape", "Reshape",
                                    "Mul", "Add", "Identity"));
  const std::vector<float> weight = predictor.weights().at("first.weight").values;
  EXPECT_EQ(file.constants.at(predictor.members().front() + "/first.weight"),
            std::string(reinterpret_cast<const char*>(weight.data()), 4 * weight.size()));
}

TEST(Onnx, AnImagesSizeIsFreeUnlessAWeightDependsOnIt) {
  const Dataset images = noise_images({12, 6, 8, 2}, 3);
  const OnnxFile pooled(
      of_layers({"conv(2)", "batch_norm", "relu", "conv(2)", "global_max_pool", "dense"}, images));
  EXPECT_THAT(pooled.input, ElementsAre("batch", "height", "width", "2"));
  EXPECT_THAT(pooled.output, ElementsAre("batch", "3"));
  EXPECT_EQ(pooled.metadata.at("classes"), R"(["0","1","2"])");
  EXPECT_EQ(std::ranges::count(pooled.ops, "Transpose"), 1);
  EXPECT_THAT(OnnxFile(of_layers({"conv(2)", "flatten", "dense"}, images)).input,
              ElementsAre("batch", "6", "8", "2"));
}

TEST(Onnx, ALengthIsFixedOnceTheModelComputesWithIt) {
  const Model summing{
      .name = "summing", .task = Task::sequences, .forward = [](const Scope& scope, Tensor x) {
        return nn::dense(scope / "out", mean_over_positions(x) * static_cast<double>(x.size(1)), 1);
      }};
  const Dataset data = Dataset::from_sequences({"ACGTA", "GGCAT", "TTACG", "CATGA"}, {1, 2, 3, 5});
  EXPECT_THAT(OnnxFile(stepped_once(summing, data)).input, ElementsAre("batch", "5", "4"));
  const Predictor windowed = stepped_once(summing, data, Spec().set("model.window", 3));
  EXPECT_THAT(refusal([&] { OnnxFile{windowed}; }), HasSubstr("model.window must be"));
}

TEST(Onnx, AnEnsembleHoldsEachMemberOnBothStrands) {
  const Predictor ensemble = train(models::deepbind(), Dataset::from_sequences(positives(30)),
                                   short_calibration().set("sweep.trials", 1))
                                 .ensemble()
                                 .value();
  const OnnxFile file(ensemble);
  EXPECT_THAT(file.input, ElementsAre("batch", "length", "4"));
  EXPECT_EQ(file.metadata.at("alphabet"), "ACGT");
  EXPECT_EQ(std::ranges::count(file.ops, "Conv"), 2 * std::ssize(ensemble.members()));
}

TEST(Onnx, WhatCannotBeTranslatedIsRefusedAndNothingIsWritten) {
  const testing::ScratchFolder folder;
  const auto refusal_with = [&](const std::function<Tensor(Tensor)>& change) {
    const Model model{.name = "mine", .forward = [&](const Scope& scope, Tensor x) {
                        return nn::dense(scope / "out", change(x), 1);
                      }};
    const Predictor predictor = stepped_once(model, linear_rows(20));
    return refusal([&] { predictor.save(folder / "mine.onnx"); });
  };
  EXPECT_THAT(refusal_with([](Tensor x) { return x + squared_loss(x, -x); }),
              HasSubstr("mine.onnx: model mine cannot be written as ONNX: its op \"loss\""));
  EXPECT_THAT(refusal_with([](Tensor x) { return x / static_cast<double>(x.size(0)); }),
              HasSubstr("each size of the batch"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace covey::engine

// The layer list: what it records, and what it refuses.
#include "pictures.h"

namespace covey::testing {
namespace {

Run with_layers(const std::string& layers, const Dataset& data,
                std::vector<std::string> more = {}) {
  more.push_back("model.layers=" + layers);
  return train(models::sequential(), data, brief(more));
}

/// Sequences whose class is the base that they hold most of.
Dataset biased_sequences() {
  std::mt19937 random(1);
  std::vector<std::string> sequences(60, std::string(10, 'N'));
  std::vector<float> labels;
  for (std::string& sequence : sequences) {
    const std::size_t label = labels.size() % 2;
    for (char& base : sequence) base = "ACGT"[random() % 3 == 0 ? random() % 4 : label];
    labels.push_back(label);
  }
  return Dataset::from_sequences(sequences, labels);
}

TEST(Sequential, LearnsATableAnImageAndASequenceWithItsDefaultLayers) {
  for (const Dataset& data : {tinted({5}), tinted({4, 4, 3}), biased_sequences()}) {
    const auto run = train(models::sequential(), data, brief({"train.steps=60"}));
    EXPECT_GT(run.best().evaluate(data).metrics.at("accuracy"), 0.9);
  }
}

TEST(Sequential, RepeatsGrowsAndWidensABlockUnderPyTorchsNames) {
  const auto run = with_layers(
      "[['conv(4, bias=false, growth=2)', 'relu'], 'global_mean_pool', 'dense(6)', 'dense']",
      tinted({4, 4, 3}), {"model.depth=3", "model.width=0.5"});
  const std::map<std::string, Shape> expected{{"0.weight", {2, 3, 3, 3}},
                                              {"2.weight", {4, 2, 3, 3}},
                                              {"4.weight", {8, 4, 3, 3}},
                                              {"7.weight", {3, 8}},
                                              {"7.bias", {3}},
                                              {"8.weight", {3, 3}},
                                              {"8.bias", {3}}};
  EXPECT_EQ(shapes_of(run), expected);
}

TEST(Sequential, TakesEveryLayerAndArgumentOnImages) {
  // 12x16 becomes 6x16, then 3x8, then 3x4.
  const auto run = with_layers(
      "['noise(0.1)', 'conv(4, 1x5, stride=[2, 1], padding=(0, 4), dilation=2)', 'batch_norm(0.2)',"
      " 'leaky_relu(.1)', 'Conv(4, groups=2, bias=False)', 'sigmoid', 'residual(2)', 'max_pool(3, "
      "2, 1)',"
      " 'mean_pool(1x2)', 'flatten', 'dropout(0.5)', 'dense(6, groups=3)', 'relu()', 'dense']",
      tinted({12, 16, 3}));
  EXPECT_THAT(shapes_of(run),
              IsSupersetOf({Pair("1.weight", Shape{4, 3, 1, 5}), Pair("2.running_mean", Shape{4}),
                            Pair("4.weight", Shape{4, 2, 3, 3}), Pair("11.weight", Shape{6, 16})}));
}

TEST(Sequential, ConvolvesAndPoolsAlongASequence) {
  const auto run = with_layers(
      "['conv(6, kernel=5)', 'batch_norm', 'relu', 'max_pool(2)', 'conv', 'global_max_pool']",
      biased_sequences());
  EXPECT_THAT(shapes_of(run),
              IsSupersetOf({Pair("0.weight", Shape{6, 4, 5}), Pair("4.weight", Shape{1, 6, 3})}));
}

TEST(Sequential, NamesTheLayerOfAFaultWithARemedy) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"['maxpool(2)']", R"x("maxpool(2)": there is no such layer; did you mean "max_pool"?)x"},
      {"['linear(2)']", R"(called "dense" here)"},
      {"['attention']", "choose from conv, dense"},
      {"['conv(4, kernal=3)']", R"(no argument "kernal"; did you mean "kernel"?)"},
      {"['conv(4.5)']", "channels is 4.5, but must be a whole number"},
      {"['conv(4, 1x2x3)']", "kernel is 1x2x3"},
      {"['conv(4,)']", "kernel is empty"},
      {"['conv(4, channels=2)']", "channels is given twice"},
      {"['conv(stride=2, 4)']", "needs a name"},
      {"['conv(4']", "must end with the )"},
      {"['dropout(1)']", "below 1"},
      {"['dropout(0.1, 2)']", "too many arguments"},
      {"['relu(1)']", "takes no arguments"},
      {"['noise']", "needs its deviation"},
      {"['dense(4, growth=2)']", "growth needs a block"},
      {"[[['relu']]]", "cannot hold another block"},
      {"[64]", "64 is no layer"},
      {"[[]]", "there are no layers"},
      {"['conv(4)', 'dense']", R"(layer 1, "dense": it needs [batch, features])"},
      {"['flatten', 'conv(4)']", "it needs an image or a sequence"},
      {"['conv(4)']", R"(end with "flatten" and "dense")"},
      {"['conv(4, groups=2)']", R"x(layer 0, "conv(4, groups=2)": 2 groups do not divide)x"},
      {"['max_pool(4)', 'max_pool(2)']", R"x(layer 1, "max_pool(2)": )x"},
      {"['conv(4)', 'residual(1)']", "must keep the shape"},
      {"['residual(1)']", "follows only 0"},
  };
  const Dataset data = tinted({4, 4, 3});
  for (const auto& fault : faults) {
    EXPECT_THAT(refusal([&] { with_layers(fault.first, data); }),
                AllOf(HasSubstr("model.layers"), HasSubstr(fault.second)));
  }
  EXPECT_THAT(refusal([&] { with_layers("['flatten', 'dense(7)']", data); }),
              HasSubstr("is [4, 7], but must be [4, 3]"));
}

TEST(Sequential, GoesOnFromItsOwnWeightsWithTheirLayersAndColumns) {
  const ScratchFolder folder;
  const auto table = folder.write("a.csv", "u,v,label\n1,50,x\n2,70,y\n3,10,z\n4,30,x\n5,20,y\n");
  const auto swapped = folder.write("b.csv", "v,u,label\n5,8,x\n7,9,y\n1,3,z\n3,0,x\n2,1,y\n");
  const Predictor first =
      train(models::sequential(), brief({"model.layers=['dense(5)', 'relu', 'dense(3)']"})
                                      .set("data.train", table.string()))
          .best();
  first.save(folder / "first.covey");
  const Predictor second =
      train(models::sequential(), brief({"optimizer.lr=0"})
                                      .set("data.train", swapped.string())
                                      .set("model.weights", (folder / "first.covey").string()))
          .best();
  EXPECT_EQ(second.predict(second.read({table})), first.predict(first.read({table})));
}

}  // namespace
}  // namespace covey::testing

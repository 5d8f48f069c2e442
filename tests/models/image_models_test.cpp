// convnet, resnet, strip-vgg and dncnn: their structure, that they learn, and their weights' files.
#include "pictures.h"

namespace covey::testing {
namespace {

std::vector<std::int64_t> parameter_counts(const Model& model, const Shape& image, int classes,
                                           const std::vector<std::string>& assignments) {
  std::vector<std::int64_t> counts;
  for (const auto& group : plan_for(model, image, classes, brief(assignments)).groups) {
    counts.push_back(group.parameters);
  }
  return counts;
}

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

TEST(ParameterCounts, OfResNetsAreTorchvisions) {
  // The published counts have 1,000 classes, each with 513 or 2,049 parameters, and these have 3.
  constexpr int kBasic = 997 * 513;
  constexpr int kBottleneck = 997 * 2049;
  EXPECT_THAT(
      parameter_counts(models::resnet(), {65, 65, 3}, 3,
                       {"model.depth={grid=[18, 34, 50, 101, 152]}"}),
      UnorderedElementsAre(11'689'512 - kBasic, 21'797'672 - kBasic, 25'557'032 - kBottleneck,
                           44'549'160 - kBottleneck, 60'192'808 - kBottleneck));
  EXPECT_THAT(parameter_counts(models::resnet(), {64, 64, 3}, 10, {}), ElementsAre(11'173'962));
}

TEST(ParameterCounts, OfTheOthersArePyTorchs) {
  EXPECT_THAT(parameter_counts(models::convnet(), {28, 28, 1}, 10, {}), ElementsAre(105'914));
  EXPECT_THAT(parameter_counts(models::dncnn(), {40, 40, 1}, 3, {}), ElementsAre(556'032));
  // One strip has 306,576 in its convolutions and 2,112 in its batch norms.
  EXPECT_THAT(parameter_counts(models::strip_vgg(), {32, 32, 3}, 10, {"model.width=0.25"}),
              ElementsAre(32 * (306'576 + 2'112) + 40'970));
}

TEST(TensorNames, OfResNetAreTorchvisions) {
  const auto run = train(
      models::resnet(), tinted({4, 4, 3}),
      brief({"model.depth=50", "model.width=0.03125", "model.stem=imagenet", "optimizer.lr=0"}));
  const auto shapes = shapes_of(run);
  EXPECT_THAT(shapes, IsSupersetOf({Pair("conv1.weight", Shape{2, 3, 7, 7}),
                                    Pair("bn1.running_var", Shape{2}),
                                    Pair("layer1.0.downsample.0.weight", Shape{8, 2, 1, 1}),
                                    Pair("layer3.5.conv2.weight", Shape{8, 8, 3, 3}),
                                    Pair("layer4.0.downsample.1.bias", Shape{64}),
                                    Pair("fc.weight", Shape{3, 64})}));
  EXPECT_EQ(shapes.size(), 53 * 5 + 2);
  const Settings told = models::resnet().settings_of(weights_of(run));
  EXPECT_EQ(told.at("data.size"), Value(224));
  EXPECT_EQ(told.at("data.mean"), Value(Value::List{0.485, 0.456, 0.406}));
}

TEST(TensorNames, OfStripVggAreThoseOfGroupedConvolutions) {
  const auto shapes = [](const std::string& head) {
    return shapes_of(train(models::strip_vgg(), tinted({5, 7, 3}),
                           brief({"model.width=0.03125", "model.head=" + head})));
  };
  EXPECT_THAT(
      shapes("joined"),
      IsSupersetOf({Pair("0.0.weight", Shape{10, 3, 1, 3}), Pair("0.7.weight", Shape{20, 2, 1, 3}),
                    Pair("0.41.running_mean", Shape{80}), Pair("1.weight", Shape{3, 80})}));
  EXPECT_THAT(shapes("voting"), Contains(Pair("1.weight", Shape{15, 16})));
}

TEST(Depths, ThatDoNotExistAreRefusedWithThoseThatDo) {
  const auto refused = [](const Model& model, const std::string& depth) {
    return refusal([&] { train(model, tinted({4, 4, 3}), brief({"model.depth=" + depth})); });
  };
  EXPECT_THAT(refused(models::resnet(), "{grid=[18, 20]}"),
              HasSubstr("no depth 20; choose 18, 34, 50, 101 or 152"));
  EXPECT_THAT(refused(models::strip_vgg(), "12"), HasSubstr("11, 13, 16 or 19"));
}

TEST(Memory, AModelThatCannotFitIsRefusedWithWhatItNeeds) {
  EXPECT_THAT(
      refusal([] { train(models::resnet(), tinted({4, 4, 3}), brief({"model.width=300"})); }),
      AllOf(HasSubstr("memory"), HasSubstr("free")));
}

struct Classifier {
  std::string name;
  Model (*model)();
  std::vector<std::string> assignments;

  Spec spec(const std::vector<std::string>& more) const {
    Spec result = brief(assignments);
    for (const std::string& assignment : more) result.assign(assignment);
    return result;
  }
};

void PrintTo(const Classifier& classifier, std::ostream* stream) { *stream << classifier.name; }

class Classifiers : public ::testing::TestWithParam<Classifier> {
 protected:
  covey::Run trained(const std::vector<std::string>& assignments,
                     const TrainOptions& options = {}) const {
    return train(GetParam().model(), data, GetParam().spec(assignments), options);
  }

  Dataset data = tinted({4, 4, 3});
  ScratchFolder folder;
};

TEST_P(Classifiers, LearnAnEasyTask) {
  const auto run = trained({"train.steps=40", "train.batch=12", "data.crop=0",
                            "optimizer.name=adam", "optimizer.lr=0.02"});
  EXPECT_GT(run.best().evaluate(data).metrics.at("accuracy"), 0.9);
}

TEST_P(Classifiers, PredictTheSameAfterAnExportAndAnImport) {
  const auto run = trained({});
  run.best().save(folder / "weights.safetensors");
  const Predictor back = Predictor::import_from(folder / "weights.safetensors", GetParam().model());
  EXPECT_EQ(back.predict(data), run.best().predict(data));
}

TEST_P(Classifiers, TellTheirStructureFromTheirWeights) {
  const auto run = trained({});
  Spec spec = brief({});
  for (const auto& [key, value] : GetParam().model().settings_of(weights_of(run))) {
    if (key.starts_with("model.")) spec.set(key, value);
  }
  EXPECT_EQ(shapes_of(train(GetParam().model(), data, spec)), shapes_of(run));
}

TEST_P(Classifiers, GiveTheSameWeightsInAnyPackAndOnAnyThreads) {
  const auto digests = [&](std::int64_t pack, int threads) {
    const auto run = trained({"train.steps=3", "sweep.seeds=2", "data.flip=true",
                              "data.rotate=true", "data.crop=1", "data.noise=10"},
                             {.context = {.threads = threads}, .pack = pack});
    return std::pair(run.summary().members.at(0).digest, run.summary().members.at(1).digest);
  };
  const auto together = digests(2, 1);
  EXPECT_NE(together.first, together.second);
  EXPECT_EQ(digests(1, 3), together);
}

INSTANTIATE_TEST_SUITE_P(
    , Classifiers,
    ::testing::Values(Classifier{"convnet", models::convnet, {"model.width=0.3"}},
                      Classifier{"resnet", models::resnet, {"model.width=0.045"}},
                      Classifier{
                          "joined", models::strip_vgg, {"model.width=0.04", "model.depth=11"}},
                      Classifier{"voting",
                                 models::strip_vgg,
                                 {"model.width=0.04", "model.depth=13", "model.head=voting"}}),
    ::testing::PrintToStringParamName());

class Pretrained : public ::testing::Test {
 protected:
  Pretrained() {
    const auto run = train(models::resnet(), tinted({4, 4, 3}), brief({"model.width=0.03125"}));
    run.best().save(folder / "18.safetensors");
    weights = weights_of(run);
  }

  Spec from_file(const std::string& assignment) const {
    return brief({assignment}).set("model.weights", (folder / "18.safetensors").string());
  }

  ScratchFolder folder;
  Weights weights;
};

TEST_F(Pretrained, WeightsOfAnotherDepthAreRefusedByNameAndBothShapes) {
  EXPECT_THAT(
      refusal([&] { train(models::resnet(), tinted({4, 4, 3}), from_file("model.depth=50")); }),
      AllOf(HasSubstr("layer1.0.conv1.weight"), HasSubstr("[2, 2, 3, 3]"),
            HasSubstr("[2, 2, 1, 1]")));
}

TEST_F(Pretrained, AHeadOfAnotherSizeIsReplacedAndTheRestIsKept) {
  std::vector<std::string> notes;
  const Context context{.on_message = [&](const Message& note) { notes.push_back(note.text); }};
  const auto run =
      train(models::resnet(), tinted({4, 4, 3}, 4), from_file("optimizer.lr=0"), {context});
  EXPECT_THAT(notes, Contains(HasSubstr("fc")));
  EXPECT_EQ(weights_of(run).at("fc.weight").shape, (Shape{4, 16}));
  EXPECT_EQ(weights_of(run).at("layer4.1.conv2.weight"), weights.at("layer4.1.conv2.weight"));
}

TEST(DnCnn, LearnsToRemoveNoiseAndSurvivesAnExport) {
  const auto run = train(models::dncnn(), shades(),
                         brief({"model.depth=3", "model.width=0.125", "data.patch=8",
                                "train.steps=100", "optimizer.lr=0.01"}));
  // Noise of 25 in 255 leaves 20.2 dB.
  EXPECT_GT(run.summary().members.at(0).valid.at("psnr"), 24);
  EXPECT_THAT(shapes_of(run), IsSupersetOf({Pair("dncnn.0.weight", Shape{8, 1, 3, 3}),
                                            Pair("dncnn.3.running_var", Shape{8}),
                                            Pair("dncnn.5.weight", Shape{1, 8, 3, 3})}));
  const ScratchFolder folder;
  run.best().save(folder / "weights.safetensors");
  EXPECT_EQ(
      Predictor::import_from(folder / "weights.safetensors", models::dncnn()).predict(shades()),
      run.best().predict(shades()));
}

TEST(DnCnn, ImportsItsAuthorsWeightsWithNoSettings) {
  SKIP_WITHOUT_REAL_DATA();
  const Predictor predictor =
      Predictor::import_from(real_data("denoise/dncnn-s-25.safetensors"), models::dncnn());
  EXPECT_EQ(predictor.weights(predictor.members().at(0)).size(), 17 + 15 * 4);
}

}  // namespace
}  // namespace covey::testing

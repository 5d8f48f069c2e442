// yolo: that it learns, its anchors, where it starts from, and its files.
#include <cmath>

#include "pictures.h"

namespace covey::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr int kSceneSide = 32;

/// Dark images, each with a red box that is wide or a green one that is tall. Every eighth is
/// empty.
struct Scenes {
  explicit Scenes(int rows, int zoom = 1) : pixels{{rows, kSceneSide, kSceneSide * zoom, 3}} {
    std::mt19937 random(rows);
    for (int row = 0; row < rows; ++row) {
      const int label = row % 2;
      const int width = (label == 0 ? 20 : 12) * zoom;
      const int height = label == 0 ? 12 : 20;
      const int left = static_cast<int>(random() % 12) * zoom;
      const int top = static_cast<int>(random() % 12);
      const bool empty = row % 8 == 7;
      for (int i = 0; i < kSceneSide * kSceneSide * zoom * 3; ++i) {
        const int x = i / 3 % (kSceneSide * zoom) - left;
        const int y = i / 3 / (kSceneSide * zoom) - top;
        const bool inside = !empty && i % 3 == label && x >= 0 && x < width && y >= 0 && y < height;
        pixels.values.push_back((inside ? 0.6F : 0) + 0.4F * uniform(random));
      }
      const auto real = [](int number) { return static_cast<float>(number); };
      boxes.emplace_back(empty ? 0 : 1,
                         Box{real(left), real(top), real(left + width), real(top + height), label});
    }
  }

  Dataset data(std::vector<std::string> classes = {"red", "green"}) const {
    return Dataset::from_boxes(pixels, boxes, std::move(classes));
  }

  Array pixels;
  std::vector<std::vector<Box>> boxes;
};

class Yolo : public ::testing::Test {
 protected:
  covey::Run trained(std::vector<std::string> assignments,
                     const Dataset& data = Scenes(16).data()) {
    assignments.insert(assignments.begin(), {"model.depth=18", "model.width=0.0625"});
    options.context.on_message = [this](const Message& message) {
      (message.level == Message::Level::warning ? warnings : notes) += message.text + "\n";
    };
    return train(models::yolo(), data, brief(assignments), options);
  }

  std::string saved(const covey::Run& run) const {
    run.best().save(folder / "weights.safetensors");
    return "model.weights=" + (folder / "weights.safetensors").string();
  }

  TrainOptions options{.context = {.threads = 1}};
  std::string notes;
  std::string warnings;
  ScratchFolder folder;
};

TEST_F(Yolo, LearnsToFindBoxesInEachImagesOwnPixels) {
  const auto run = trained({"model.width=0.125", "train.steps=250", "train.batch=8",
                            "optimizer.lr=0.01", "model.anchors=2", "data.jitter=0.05"},
                           Scenes(128).data());
  const Scenes wider(8, 3);
  EXPECT_GT(run.best().evaluate(wider.data()).metrics.at("map50"), 0.8);
  const std::vector<Detections> found = run.best().detect(Dataset::from_arrays(wider.pixels));
  ASSERT_THAT(found, SizeIs(8));
  EXPECT_THAT(found[7].boxes, IsEmpty());
  for (int row = 0; row < 7; ++row) {
    ASSERT_THAT(found[row].boxes, Not(IsEmpty())) << row;
    const Box& best = found[row].boxes.front();
    const Box& truth = wider.boxes[row].front();
    EXPECT_EQ(found[row].width, 3 * kSceneSide);
    EXPECT_EQ(best.label, truth.label);
    EXPECT_NEAR(best.right, truth.right, 3 * 5);
    EXPECT_NEAR(best.top, truth.top, 5);
  }
  EXPECT_THAT(run.best().classes(), ElementsAre("red", "green"));
}

TEST_F(Yolo, IsAResNet50CutAfterItsThirdStageByDefault) {
  write_image(folder / "a.png", {.pixels = {{8, 8, 3}, std::vector<float>(192, 0.5F)}});
  const auto list =
      folder.write("boxes.csv", "image,xmin,ymin,xmax,ymax,class\na.png,1,1,6,6,cat\n");
  const DryRun plan = dry_run(
      models::yolo(), Spec().set("data.train", list.string()).set("data.valid", list.string()));
  // torchvision's layers up to layer3, two 3x3 convolutions with batch norm, and 7 x 6 outputs.
  EXPECT_EQ(plan.groups.at(0).parameters, 8'543'296 + 2 * (9 * 1024 + 2) * 1024 + 1025 * 42);
}

TEST_F(Yolo, EstimatesAsManyAnchorsAsEachTrialHas) {
  options.out = folder / "run";
  trained({"model.anchors={grid=[2, 3]}"});
  const auto anchors = [&](const std::string& member) {
    return Predictor::load(options.out, models::all(), {member}).weights(member).at("anchors");
  };
  EXPECT_THAT(anchors("t000.f0.s0").values, ::testing::AnyOf(ElementsAre(1.25, 0.75, 0.75, 1.25),
                                                             ElementsAre(0.75, 1.25, 1.25, 0.75)));
  EXPECT_EQ(anchors("t001.f0.s0").shape, (Shape{3, 2}));
}

TEST_F(Yolo, GivesTheSameWeightsInAnyPackAndOnAnyThreads) {
  const auto digests = [&](std::int64_t pack, int threads) {
    options = {.context = {.threads = threads}, .pack = pack};
    const auto run = trained({"train.steps=3", "sweep.seeds=2"});
    return std::pair(run.summary().members.at(0).digest, run.summary().members.at(1).digest);
  };
  const auto together = digests(2, 1);
  EXPECT_NE(together.first, together.second);
  EXPECT_EQ(digests(1, 3), together);
}

TEST_F(Yolo, WithoutJitterValidatesByTheLossThatItTrainsOn) {
  const Model linear{
      .name = "linear", .task = Task::detection, .forward = [](const Scope& scope, Tensor x) {
        return nn::boxes(scope / "out", mean_pool(x, {.kernel = {16, 8}}), 3);
      }};
  const Dataset data = Scenes(8).data();
  options.out = folder / "run";
  const auto run = train(linear, Splits{data, data},
                         brief({"optimizer.lr=0", "train.batch=8", "model.prior=0"}), options);
  const std::string curve = read_file(options.out / "metrics.csv");
  ASSERT_THAT(curve, ::testing::StartsWith("member,step,train_loss,valid_loss,valid_map50\n"));
  const double train_loss = std::stod(curve.substr(curve.find(",1,") + 3));
  EXPECT_NEAR(run.summary().members.at(0).valid.at("loss"), train_loss, 1e-5 * train_loss);
}

TEST_F(Yolo, AveragesItsRefits) {
  const auto run = trained({"sweep.refits=2"});
  const Dataset data = Scenes(2).data();
  ASSERT_THAT(run.ensemble().value().members(), SizeIs(2));
  EXPECT_THAT(run.ensemble().value().predict(data), SizeIs(2 * 2 * 2 * 7 * (5 + 2)));
  EXPECT_NE(run.ensemble().value().predict(data), run.best().predict(data));
  EXPECT_TRUE(std::isfinite(run.ensemble().value().evaluate(data).metrics.at("loss")));
}

TEST_F(Yolo, PredictsTheSameAfterAnExportAndAnImport) {
  const auto run = trained({"model.threshold=0.01", "model.anchors=3"});
  saved(run);
  const Predictor back = Predictor::import_from(folder / "weights.safetensors", models::yolo());
  const Dataset data = Scenes(2).data();
  ASSERT_THAT(back.detect(data).at(0).boxes, Not(IsEmpty()));
  EXPECT_EQ(back.detect(data).at(0).boxes, run.best().detect(data).at(0).boxes);
}

TEST_F(Yolo, WarnsWithoutWeightsAndSaysWhatItTakesOfAResNets) {
  trained({});
  EXPECT_THAT(std::exchange(warnings, ""), HasSubstr("without pretrained weights"));

  const auto resnet = train(models::resnet(), tinted({8, 8, 3}),
                            brief({"model.width=0.0625", "model.stem=imagenet"}));
  const auto run = trained({saved(resnet), "optimizer.lr=0"});
  EXPECT_THAT(warnings, Not(HasSubstr("pretrained")));
  EXPECT_THAT(notes, HasSubstr("without its layer4 and fc; the head starts fresh"));
  EXPECT_EQ(weights_of(run).at("layer3.1.conv2.weight").values,
            weights_of(resnet).at("layer3.1.conv2.weight").values);
  EXPECT_THAT(refusal([&] { trained({saved(resnet), "model.depth=34"}); }),
              AllOf(HasSubstr("holds resnet (depth 18)"), HasSubstr("layer1.2.conv1.weight")));
}

TEST_F(Yolo, KeepsTheAnchorsOfItsOwnWeightsOnlyForTheSameClasses) {
  const auto first = trained({});
  const Scenes wider(16, 2);
  Scenes larger = wider;
  for (auto& boxes : larger.boxes) boxes = {{0, 0, 60, 30}};
  const auto anchors = [](const covey::Run& run) { return weights_of(run).at("anchors").values; };
  EXPECT_EQ(anchors(trained({saved(first)}, larger.data())), anchors(first));
  EXPECT_NE(anchors(trained({saved(first)}, larger.data({"thing"}))), anchors(first));
  EXPECT_THAT(notes, HasSubstr("with a new head: head.6.weight"));
}

TEST_F(Yolo, RefusesDataThatCannotTeachIt) {
  Scenes scenes(4);
  EXPECT_THAT(refusal([&] { trained({}, Dataset::from_arrays(scenes.pixels)); }),
              HasSubstr("there are no boxes"));
  EXPECT_THAT(refusal([&] { scenes.data({"red"}); }),
              HasSubstr("image 2 has a box with the label 1"));
  EXPECT_THAT(refusal([&] { trained({}).best().evaluate(scenes.data({"green", "red"})); }),
              HasSubstr("the classes are green, red, but the model's are red, green"));
  scenes.boxes = {{}, {}, {}, {}};
  EXPECT_THAT(refusal([&] { trained({}, scenes.data()); }), HasSubstr("no image has a box"));
  scenes.boxes[2] = {{5, 5, 5, 9}};
  EXPECT_THAT(refusal([&] { scenes.data(); }),
              HasSubstr("image 3 has a box from (5, 5) to (5, 9)"));
}

}  // namespace
}  // namespace covey::testing

// Files of format version 1, as its first release wrote them.
#include "samples.h"

namespace covey::engine {
namespace {

namespace fs = std::filesystem;
using ::testing::FloatNear;
using ::testing::Pointwise;

/// Vector targets round differently.
constexpr float kAcrossMachines = 2e-4F;

fs::path format_one(std::string_view name) {
  return testing::source_path("tests/fixtures/format-1") / name;
}

/// The first, the middle and the last output.
void expect_outputs(std::string_view file, const Dataset& data,
                    const std::vector<float>& expected) {
  EXPECT_EQ(inspect(format_one(file)).format, 1);
  const std::vector<float> all = Predictor::load(format_one(file), models::all()).predict(data);
  EXPECT_THAT((std::vector{all.front(), all[all.size() / 2], all.back()}),
              Pointwise(FloatNear(kAcrossMachines), expected))
      << file;
}

void expect_to_resume(std::string_view name, std::string_view model, double loss) {
  const testing::ScratchFolder folder;
  fs::copy(format_one(name), folder.path(), fs::copy_options::recursive);
  std::string notes;
  const auto listen = [&](const Message& message) { notes += message.text + '\n'; };
  const covey::Run run =
      train(find_model(models::all(), model), Spec(),
            {.context = {.on_message = listen}, .out = folder.path(), .resume = true});
  EXPECT_THAT(notes, ::testing::HasSubstr("under way and 0 not begun"));
  EXPECT_NEAR(run.summary().trials.front().mean, loss, kAcrossMachines);
}

TEST(FormatOne, ModelsPredictWhatTheyDid) {
  expect_outputs("ensemble.covey", Dataset::from_sequences(positives(3, 9)),
                 {-0.0193965F, -0.0093516F, 0.0141012F});
  expect_outputs("classifier.covey", Dataset::from_arrays({{2, 2}, noise_values(4)}),
                 {0.191417F, 0.950998F, 0.523023F});
  expect_outputs("regressor.covey", Dataset::from_arrays({{3, 3}, noise_values(9)}),
                 {96.2136F, 96.7141F, 95.9674F});
  expect_outputs("convnet.covey", noise_images({2, 8, 8, 3}), {-0.17625F, -0.111926F, 0.301168F});
  expect_outputs("dncnn.covey", noise_images({1, 8, 8, 1}), {0.240683F, 0.0792573F, 1.00263F});
}

TEST(FormatOne, AHalvedRunWithMomentumResumes) {
  expect_to_resume("sequences", "deepbind", 0.680925);
}

TEST(FormatOne, ARunWithAdamAndBatchNormResumes) {
  expect_to_resume("table", "sequential", 0.807282);
}

}  // namespace
}  // namespace covey::engine

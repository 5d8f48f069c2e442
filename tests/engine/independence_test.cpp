// The independence promise.
#include <limits>
#include <set>

#include "engine/plan/cpu_device.h"
#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::HasSubstr;

Run calibrate(const TrainOptions& options, const Spec& spec = short_calibration()) {
  return train(models::deepbind(), Dataset::from_sequences(positives(40)), spec, options);
}

TEST(Independence, PacksAndThreadsChangeNoDigest) {
  const auto expected = digests(calibrate({.context = {.threads = 1}}));
  std::set<std::string> distinct;
  for (const auto& [member, digest] : expected) distinct.insert(digest);
  ASSERT_EQ(distinct.size(), 10);

  for (const auto& [pack, threads] : {std::pair{1, 1}, {1, 2}, {3, 2}, {7, 5}, {0, 2}, {0, 5}}) {
    EXPECT_EQ(digests(calibrate({.context = {.threads = threads}, .pack = pack})), expected)
        << pack << " " << threads;
  }
}

TEST(Independence, AnyMemberAloneHasItsDigestOfTheWholeRun) {
  for (const auto& [member, digest] : digests(calibrate({}))) {
    EXPECT_EQ(digests(calibrate({.only = member})).at(member), digest) << member;
  }
}

TEST(Independence, ANeighbourThatDivergesRetiresAloneAndRanksLast) {
  const auto with_rates = [](const char* grid) {
    return calibrate({}, short_calibration()
                             .set("model.hidden", 8)
                             .set("sweep.trials", 2)
                             .set("sweep.refits", 0)
                             .assign(grid));
  };
  const auto calm = with_rates("optimizer.lr={grid=[0.02, 0.01]}");
  const auto wild = with_rates("optimizer.lr={grid=[1e30, 0.01]}");
  EXPECT_EQ(digests(wild).at("t001.f0.s0"), digests(calm).at("t001.f0.s0"));
  EXPECT_EQ(wild.summary().trials.front().id, "t001");
  EXPECT_EQ(wild.summary().trials.back().state, State::diverged);
  EXPECT_EQ(wild.summary().members.front().state, State::diverged);
  EXPECT_EQ(wild.summary().members.front().step, 10) << "it should leave at the first review";
}

TEST(Independence, ThreadsThatShareOneMembersTilesChangeNoDigest) {
  const Spec spec = Spec::parse("train = { batch = 130, steps = 2 }");
  const auto on = [&](int threads) {
    return digests(train(mlp(150), linear_rows(200), spec, {.context = {.threads = threads}}));
  };
  const auto expected = on(1);
  EXPECT_EQ(on(2), expected);
  EXPECT_EQ(on(5), expected);
}

/// At batch 16, its convolutions, batch norms, pool and update all have several tiles.
Model tiled_network() {
  return {.name = "tiled", .task = Task::images, .forward = [](const Scope& scope, Tensor x) {
            x = relu(nn::batch_norm(scope / "a", nn::conv2d(scope / "b", x, {.channels = 32})));
            x = max_pool(x, {.kernel = 3, .stride = 2, .padding = 1});
            x = relu(nn::batch_norm(scope / "c", nn::conv2d(scope / "d", x, {.channels = 32})));
            x = relu(nn::dense(scope / "hidden", flatten(x), 130));
            return nn::dense(scope / "out", x, scope.outputs());
          }};
}

Spec tiled_steps() {
  return Spec::parse(R"(
    optimizer = { name = "adam", clip = 0.1 }
    train = { batch = 16, steps = 3 }
  )");
}

TEST(Independence, OneMemberHasOneDigestOnAnyNumberOfThreadsWithEveryShuffle) {
  const Dataset data = noise_images({40, 16, 16, 3}, 3);
  std::set<std::string> distinct;
  for (const char* shuffle : {"never", "once", "epoch"}) {
    const Spec spec = tiled_steps().set("data.shuffle", shuffle);
    const auto on = [&](int threads) {
      return digests(train(tiled_network(), data, spec, {.context = {.threads = threads}}));
    };
    const auto expected = on(1);
    for (const int threads : {2, 8, 32}) EXPECT_EQ(on(threads), expected) << shuffle << threads;
    distinct.insert(expected.begin()->second);
  }
  EXPECT_EQ(distinct.size(), 3);
}

TEST(Independence, SpareThreadsThatHelpSeveralMembersChangeNoDigestOrPrediction) {
  const Dataset data = noise_images({40, 16, 16, 3}, 3);
  const Spec spec = tiled_steps().set("sweep.seeds", 3);
  const auto alone = train(tiled_network(), data, spec, {.context = {.threads = 1}});
  EXPECT_EQ(digests(train(tiled_network(), data, spec, {.context = {.threads = 8}})),
            digests(alone));

  const Dataset many = noise_images({500, 16, 16, 3});  // Four batches, which go side by side.
  const std::vector<float> expected = alone.best().predict(many, {.threads = 1});
  for (const int threads : {3, 8})
    EXPECT_EQ(alone.best().predict(many, {.threads = threads}), expected) << threads;
}

TEST(Independence, ValidatingMoreOftenChangesNoDigest) {
  const Spec spec = short_calibration().set("sweep.refits", 0);
  EXPECT_EQ(digests(calibrate({}, Spec(spec).set("train.validate_every", 0))),
            digests(calibrate({}, spec)));
}

TEST(Independence, TheSeedChangesEveryDigest) {
  const auto other =
      digests(calibrate({}, short_calibration().set("seed", 2).set("sweep.refits", 0)));
  const auto usual = digests(calibrate({}));
  for (const auto& [member, digest] : other) EXPECT_NE(usual.at(member), digest);
}

TEST(Independence, TrainingLeavesTheCallersDenormalsAlone) {
  calibrate({.context = {.threads = 1}});
  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 4, 0);
}

TEST(Packs, AreCutToTheCapAndToTheFreeMemory) {
  ThreadPool pool(1);
  const auto device = make_cpu_device(pool);
  Plan plan;
  plan.bytes[Storage::weights] = 1024;
  EXPECT_EQ(pack_size(*device, plan, 90, 0), 90);
  EXPECT_EQ(pack_size(*device, plan, 90, 7), 7);
  // Beside its weights, a member in training needs room for three copies of them.
  plan.bytes[Storage::weights] = device->free_bytes() / 40;
  EXPECT_NEAR(static_cast<double>(pack_size(*device, plan, 90, 0)), 10, 3);
  plan.bytes[Storage::weights] = device->free_bytes() * 2;
  EXPECT_THAT(testing::refusal([&] { pack_size(*device, plan, 90, 0); }),
              HasSubstr("one member needs"));
}

}  // namespace
}  // namespace covey::engine

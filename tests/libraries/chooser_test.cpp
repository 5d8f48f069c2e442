// Which calls go to a library, and what it is given for each member.
#include "kernels/cuda/libraries/chooser.h"

#include "helpers.h"
#include "tests/simt/control.h"

namespace covey::kernels::cuda::libraries {
namespace {

using ::testing::HasSubstr;

/// Notes what it is asked, and computes nothing.
class Witness final : public Library {
 public:
  struct Log {
    int openings = 0;
    int routines = 0;
    std::vector<Buffers> calls{};
  };

  Witness(std::string name, Log& log) : name_(std::move(name)), log_(&log) { ++log.openings; }

  Routine routine_for(const Product& /*product*/, const Target& target) override {
    ++log_->routines;
    return {name_,
            [this](const Buffers& buffers, const Stream&) { log_->calls.push_back(buffers); }, 1000,
            target.precision == Precision::tf32};
  }
  std::string version() const override { return name_ + " 1.0"; }

 private:
  std::string name_;
  Log* log_;
};

class ChooserTest : public ::testing::Test {
 public:
  const Variable no_override{"NVIDIA_TF32_OVERRIDE", nullptr};
  Witness::Log log;
  const Dense dense{.shape = {1024, 1024, 1024}};
  const ConvShape wide{.rows = 64, .positions = 1000, .inputs = 64, .outputs = 64, .kernel = 3};

  std::unique_ptr<Libraries> open(const Target& target = {simt::h100()}) {
    return make_chooser(
        target, [&] { return std::make_unique<Witness>("conv", log); },
        [&] { return std::make_unique<Witness>("dense", log); });
  }

  /// The kernel's name, or why there is none.
  std::string chosen(const Call& call, const Target& target = {simt::h100()}) {
    const auto libraries = open(target);
    const LibraryChoice choice = libraries->choose(call);
    return choice.kernel ? choice.kernel->name : choice.why_not;
  }
};

TEST_F(ChooserTest, GivesEachLibraryItsThreeKernels) {
  EXPECT_EQ(chosen(Conv{wide}), "conv (conv, fp32)");
  EXPECT_EQ(chosen(ConvDataGradient{wide}), "conv_data_gradient (conv, fp32)");
  EXPECT_EQ(chosen(ConvWeightGradient{wide}), "conv_weight_gradient (conv, fp32)");
  EXPECT_EQ(chosen(dense), "dense (dense, fp32)");
  EXPECT_EQ(chosen(DenseDataGradient{dense.shape}), "dense_data_gradient (dense, fp32)");
  EXPECT_EQ(chosen(DenseWeightGradient{dense.shape}), "dense_weight_gradient (dense, fp32)");
  EXPECT_EQ(chosen(SumRows{}), "");
}

TEST_F(ChooserTest, EachGroupOfAConvolutionMustFillTheCard) {
  // The strip VGG's heaviest layer, at its batch of 128 and at twice that.
  ConvShape strips{128, 4, 32 * 512, 32 * 512, 32, 3, 1, 1, 1};
  EXPECT_EQ(chosen(Conv{strips}), "");
  strips.rows = 256;
  EXPECT_NE(chosen(Conv{strips}), "");
}

TEST_F(ChooserTest, ALayerMustFillTheCardAloneAndBeWide) {
  EXPECT_NE(chosen(Dense{.shape = {528, 1024, 1024}}), "");
  EXPECT_EQ(chosen(Dense{.shape = {527, 1024, 1024}}), "");
  EXPECT_NE(chosen(Dense{.shape = {527, 1024, 1024}}, {simt::t4()}), "");
  EXPECT_NE(chosen(Dense{.shape = {65536, 64, 4096}}), "");
  EXPECT_EQ(chosen(Dense{.shape = {65536, 63, 4096}}), "");
  EXPECT_EQ(chosen(Dense{.shape = {65536, 4096, 64, 2}}), "");
}

TEST_F(ChooserTest, RaggedRowsAndPaddingOtherThanZeroAreNotForALibrary) {
  std::int32_t length = 1;
  EXPECT_EQ(chosen(Conv{.shape = wide, .lengths = {&length}}), "");
  EXPECT_EQ(chosen(ConvDataGradient{.shape = wide, .lengths = {&length}}), "");
  EXPECT_EQ(chosen(ConvWeightGradient{.shape = wide, .lengths = {&length}}), "");

  ConvShape filled = wide;
  filled.fill = 0.25;
  EXPECT_NE(chosen(Conv{filled}), "");
  filled.line_padding = 1;
  EXPECT_EQ(chosen(Conv{filled}), "");
  EXPECT_EQ(chosen(ConvWeightGradient{filled}), "");
  EXPECT_NE(chosen(ConvDataGradient{filled}), "");
}

TEST_F(ChooserTest, ATensorBeyondTheLibrariesIndicesGivesAReason) {
  EXPECT_THAT(chosen(Dense{.shape = {Index{1} << 21, 1024, 64}}), HasSubstr("2^31"));
}

TEST_F(ChooserTest, OpensALibraryWhenFirstNeededAndAsksOnceForEachShape) {
  const auto libraries = open();
  EXPECT_FALSE(libraries->choose(Dense{.shape = {8, 8, 8}}).kernel);
  EXPECT_EQ(log.openings, 0);
  EXPECT_EQ(libraries->versions(), "");

  EXPECT_TRUE(libraries->choose(dense).kernel);
  EXPECT_TRUE(libraries->choose(dense).kernel);
  EXPECT_TRUE(libraries->choose_at_any_size(Dense{.shape = {8, 8, 8}}).kernel);
  EXPECT_EQ(log.openings, 1);
  EXPECT_EQ(log.routines, 2);
  EXPECT_EQ(libraries->versions(), "dense 1.0");

  EXPECT_TRUE(libraries->choose(Conv{wide}).kernel);
  EXPECT_EQ(libraries->versions(), "conv 1.0, dense 1.0");
}

TEST_F(ChooserTest, AllowsTf32OnlyIfTheCardAndTheEnvironmentDo) {
  EXPECT_EQ(chosen(dense, {simt::h100(), Precision::tf32}), "dense (dense, tf32)");
  EXPECT_EQ(chosen(dense, {simt::t4(), Precision::tf32}), "dense (dense, fp32)");
  const Variable off("NVIDIA_TF32_OVERRIDE", "0");
  EXPECT_EQ(chosen(dense, {simt::h100(), Precision::tf32}), "dense (dense, fp32)");
}

TEST_F(ChooserTest, AnEnvironmentThatMayForceTf32KeepsFp32FromTheLibraries) {
  const Variable forced("NVIDIA_TF32_OVERRIDE", "1");
  EXPECT_THAT(chosen(dense), HasSubstr("NVIDIA_TF32_OVERRIDE=1"));
  EXPECT_EQ(chosen(dense, {simt::h100(), Precision::tf32}), "dense (dense, tf32)");
}

TEST_F(ChooserTest, AlignedOperandsAreGivenWhereTheyLieForEachMember) {
  const Memory memory = allocate(4096);
  std::byte* base = memory.get();
  Dense call{dense.shape, false, {base + 1024, 0}, {base + 1088, 256}, {}, {base + 2064, 512}};
  const auto libraries = open();
  const Kernel kernel = *libraries->choose(call).kernel;
  EXPECT_EQ(kernel.workspace_bytes(3), 1024);

  const Pack pack{3, base, make_stream()};
  kernel.enqueue(call, pack);
  ASSERT_EQ(log.calls.size(), 3);
  EXPECT_THAT(log.calls[2].tensors, ::testing::ElementsAre(base + 1024, base + 1600, base + 3088));
  EXPECT_EQ(log.calls[2].workspace, base);

  // The first member is still aligned, but the second is not.
  call.y.member_stride += 4;
  EXPECT_THROW(kernel.enqueue(call, pack), Error);
  EXPECT_GT(libraries->choose(call).kernel->workspace_bytes_per_member, 0);
  EXPECT_THROW(kernel.enqueue(DenseDataGradient{dense.shape}, pack), Error);
}

}  // namespace
}  // namespace covey::kernels::cuda::libraries

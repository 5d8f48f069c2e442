// Each back end against the seeded cases, and against what the contracts promise about rows.
#include <gmock/gmock.h>

#include <cctype>

#include "kernels/cases/check.h"
#include "kernels/cases/families.h"
#include "kernels/cpu/cpu.h"
#include "runners.h"

namespace covey::kernels {
namespace {

using cases::Case;
using cases::make_case;
using cases::Values;

constexpr const char* kReference = "reference";

/// The parameter is kReference or a CPU target.
class BackEnd : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != kReference) cpu::use_target(GetParam());
  }
  void TearDown() override { cpu::use_target(cpu::targets().front()); }

  static void run(const Call& call, Index members) {
    (GetParam() == kReference ? run_reference : run_cpu)(call, members);
  }
};

class CpuTarget : public BackEnd {};

TEST_P(BackEnd, PassesEveryCase) {
  for (const cases::KernelReport& report : cases::check_all(run)) {
    for (const std::string& failure : report.failures) ADD_FAILURE() << failure;
  }
}

TEST_P(CpuTarget, TilesGiveTheSameBitsInEitherOrder) {
  int compared = 0;
  for (const Case& test : cases::all_cases()) {
    if (std::ranges::max(cpu::choose(test.call).passes, {}, &cpu::Pass::tiles).tiles < 2) continue;
    Values forwards = cases::draw(test, 0);
    Values backwards = forwards;
    run_cpu(cases::bound_to(test.call, forwards), 1);
    run_cpu_backwards(cases::bound_to(test.call, backwards), 1);
    EXPECT_TRUE(forwards == backwards) << name(test.call) << " " << test.sizes;
    ++compared;
  }
  EXPECT_GT(compared, 0);
}

/// The view from one of its elements on.
template <class T>
View<T> from(View<T> view, Index element) {
  return {.address = static_cast<std::remove_const_t<T>*>(view.address) + element};
}

/// Computes a case whole, and again as the calls that `row_alone` makes of each row. True if the
/// bits are the same.
template <class Args>
bool same_row_by_row(const Case& test, const cases::Runner& runner,
                     Args (*row_alone)(Args, Index)) {
  Values together = cases::draw(test, 0);
  Values apart = together;
  runner({.call = cases::bound_to(test.call, together)});
  const Args args = std::get<Args>(cases::bound_to(test.call, apart));
  for (Index row = 0; row < args.shape.rows; ++row) runner({.call = row_alone(args, row)});
  return together == apart;
}

Dense dense_row(Dense args, Index row) {
  args.x = from(args.x, row * args.shape.inputs);
  args.y = from(args.y, row * args.shape.outputs);
  args.shape.rows = 1;
  return args;
}

/// With no more positions than the row needs.
MotifScan scan_row(MotifScan args, Index row) {
  ScanShape& shape = args.shape;
  args.bases = from(args.bases, row * shape.positions);
  args.lengths = from(args.lengths, row);
  args.y = from(args.y, row * shape.motifs);
  args.where = from(args.where, row * shape.motifs);
  shape.rows = 1;
  shape.positions = std::max<Index>(*args.lengths.data(), shape.kernel - 2 * shape.padding);
  return args;
}

/// With no more positions than the row needs.
MeanPositions mean_row(MeanPositions args, Index row) {
  PoolShape& shape = args.shape;
  args.x = from(args.x, row * shape.positions * shape.channels);
  args.lengths = from(args.lengths, row);
  args.y = from(args.y, row * shape.channels);
  shape.rows = 1;
  shape.positions = *args.lengths.data();
  return args;
}

BatchNorm norm_row(BatchNorm args, Index row) {
  NormShape& shape = args.shape;
  shape.rows = 1;
  args.x = from(args.x, row * shape.samples() * shape.channels);
  args.y = from(args.y, row * shape.out_samples() * shape.channels);
  return args;
}

TEST_P(BackEnd, ANormalisedRowDoesNotDependOnItsPlaceOrTheOtherRows) {
  for (const NormShape& shape : {NormShape{67, 1, 1, 3}, NormShape{9, 5, 7, 19, 1e-5F, true},
                                 NormShape{9, 5, 7, 19, 1e-5F, true, 2, 2}}) {
    const Case test = make_case(BatchNorm{shape});
    EXPECT_TRUE(same_row_by_row(test, run, norm_row)) << test.sizes;
  }
}

TEST_P(BackEnd, ADenseRowDoesNotDependOnItsPlaceOrTheOtherRows) {
  for (const DenseShape& shape :
       {DenseShape{131, 16, 32}, DenseShape{67, 33, 1}, DenseShape{67, 3, 1},
        DenseShape{35, 301, 7}, DenseShape{19, 34, 70, 2}}) {
    const Case test = make_case(Dense{shape});
    EXPECT_TRUE(same_row_by_row(test, run, dense_row)) << test.sizes;
  }
}

TEST_P(BackEnd, AScannedRowDoesNotDependOnTheOtherRowsOrThePositions) {
  for (const bool reverse : {false, true}) {
    for (const ScanShape& shape :
         {ScanShape{67, 101, 16, 24, 23, 0.25, reverse}, ScanShape{9, 700, 10, 11, 0, 0, reverse},
          ScanShape{9, 60, 19, 43, 30, 0, reverse}}) {
      const Case test = make_case(MotifScan{shape}, {.ragged = true});
      EXPECT_TRUE(same_row_by_row(test, run, scan_row)) << test.sizes;
    }
  }
}

TEST_P(BackEnd, AMeanDoesNotDependOnTheOtherRowsOrThePositions) {
  for (const PoolShape& shape :
       {PoolShape{67, 124, 16}, PoolShape{9, 700, 1}, PoolShape{9, 33, 19}}) {
    const Case test = make_case(MeanPositions{shape}, {.ragged = true});
    EXPECT_TRUE(same_row_by_row(test, run, mean_row)) << test.sizes;
  }
}

std::string test_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string text = info.param;
  std::erase_if(text, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return text;
}

INSTANTIATE_TEST_SUITE_P(Float, BackEnd, ::testing::Values(kReference), test_name);
INSTANTIATE_TEST_SUITE_P(Cpu, BackEnd, ::testing::ValuesIn(cpu::targets()), test_name);
INSTANTIATE_TEST_SUITE_P(Cpu, CpuTarget, ::testing::ValuesIn(cpu::targets()), test_name);

}  // namespace
}  // namespace covey::kernels

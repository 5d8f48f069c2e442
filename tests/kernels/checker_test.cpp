// The list of cases is complete, and the checker catches each fault that is planted for it.
#include <covey/error.h>
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "kernels/cases/check.h"
#include "kernels/cases/families.h"
#include "runners.h"

namespace covey::kernels {
namespace {

using cases::Case;
using cases::make_case;
using cases::Values;
using ::testing::HasSubstr;

TEST(Cases, CoverEveryKernel) {
  std::set<std::size_t> kernels;
  for (const Case& test : cases::all_cases()) kernels.insert(test.call.index());
  EXPECT_EQ(kernels.size(), std::variant_size_v<Call>);
}

TEST(Cases, HaveNamesOfTheirOwn) {
  std::set<std::string> names;
  for (const Case& test : cases::all_cases()) {
    const std::string full = std::string(name(test.call)) + " " + test.sizes;
    EXPECT_TRUE(names.insert(full).second) << full;
  }
}

TEST(Cases, DescribeTheOperandsThatTheirKernelsDeclare) {
  for (Case& test : cases::all_cases()) {
    std::size_t number = 0;
    const auto compare = [&]<class T>(const View<T>&) {
      const cases::OperandCase& operand = test.operands.at(number++);
      const cases::ElementType declared = cases::element_type<std::remove_const_t<T>>();
      EXPECT_TRUE(
          operand.type.encoding == declared.encoding && operand.type.size == declared.size &&
          operand.type.alignment % declared.alignment == 0 && !operand.judge == std::is_const_v<T>)
          << name(test.call) << " " << operand.name;
    };
    const auto each = [&](const auto&... views) { (compare(views), ...); };
    std::visit([&](auto& args) { std::apply(each, args.operands()); }, test.call);
  }
}

/// What the checker says of the reference when `plant` then has its way with the pack's call.
template <class Args>
std::string verdict(const Case& test,
                    const std::function<void(const Args&, Index members)>& plant) {
  return cases::check_case(test, [&](const Call& call, Index members) {
    run_reference(call, members);
    plant(std::get<Args>(call), members);
  });
}

std::string dense_verdict(const std::function<void(const Dense&, Index members)>& plant) {
  return verdict(make_case(Dense{{3, 7, 5}}), plant);
}

TEST(Checker, CatchesAWrongValueAndNamesItsPlace) {
  const std::string found =
      dense_verdict([](const Dense& args, Index) { args.y.data()[14] += 1e-5F; });
  EXPECT_THAT(
      found, HasSubstr("dense (rows=3 inputs=7 outputs=5 groups=1): y of member 0: element 14 is"));
}

TEST(Checker, CatchesANaN) {
  EXPECT_THAT(dense_verdict([](const Dense& args, Index) { args.y.data()[2] = NAN; }),
              HasSubstr("element 2 is nan"));
}

TEST(Checker, CatchesAMemberThatIsLeftOut) {
  const auto runner = [](const Call& call, Index members) { run_reference(call, members - 1); };
  EXPECT_THAT(cases::check_case(make_case(Dense{{3, 7, 5}}), runner),
              HasSubstr("y of member 2: element 0 was not written"));
}

TEST(Checker, CatchesAnUnwrittenElement) {
  const auto runner = [](Call call, Index members) {
    --std::get<Unary>(call).count;
    run_reference(call, members);
  };
  EXPECT_THAT(cases::check_case(make_case(Unary{UnaryOp::relu, 17}), runner),
              HasSubstr("element 16 was not written"));
}

TEST(Checker, CatchesAWriteOnEitherSideOfAnOutput) {
  for (const Index element : {-1, 15}) {
    EXPECT_THAT(dense_verdict([=](const Dense& args, Index) { args.y.data()[element] = 0; }),
                HasSubstr("wrote outside y"));
  }
}

TEST(Checker, CatchesAWriteToAnInput) {
  EXPECT_THAT(
      dense_verdict([](const Dense& args, Index) { *static_cast<float*>(args.x.address) = 9; }),
      HasSubstr("wrote to the input x"));
}

TEST(Checker, CatchesAReadPastAnInputEvenWhenItIsMultipliedByZero) {
  EXPECT_THAT(
      dense_verdict([](const Dense& args, Index) { args.y.data()[0] += 0 * args.x.data()[21]; }),
      HasSubstr("nan"));
}

TEST(Checker, CatchesAReadPastARowsExtent) {
  const auto runner = [](Call call, Index members) {
    std::get<MeanPositions>(call).shape.extent.offset = 1;
    run_reference(call, members);
  };
  EXPECT_THAT(cases::check_case(make_case(MeanPositions{{7, 9, 2}}, {.ragged = true}), runner),
              HasSubstr("nan"));
}

TEST(Checker, CatchesOneBitThatDependsOnThePack) {
  const auto plant = [](const Dense& args, Index members) {
    if (members == 1) args.y.data()[3] = std::nextafter(args.y.data()[3], INFINITY);
  };
  EXPECT_THAT(dense_verdict(plant), HasSubstr("element 3 changes when it runs alone"));
}

TEST(Checker, CatchesALeakFromAnotherMember) {
  const auto plant = [](const Dense& args, Index members) {
    if (members > 1) args.y.data()[0] += 0 * *std::get<Dense>(at_member(args, 1)).x.data();
  };
  EXPECT_THAT(dense_verdict(plant), HasSubstr("changes beside a member of NaN"));
}

TEST(Checker, CatchesAScanThatNamesAWorseWindowOrNone) {
  const Case test = make_case(MotifScan{{2, 30, 3, 8, 7, 0.25}});
  const auto worse = [](const MotifScan& args, Index) {
    *args.where.data() = *args.where.data() == 0 ? 1 : 0;
  };
  const auto none = [](const MotifScan& args, Index) { *args.where.data() = 37; };
  EXPECT_THAT(verdict<MotifScan>(test, worse), HasSubstr("less than window"));
  EXPECT_THAT(verdict<MotifScan>(test, none), HasSubstr("in a row of 37 windows"));
}

TEST(Checker, LetsAScanNameAnyOfTheWindowsThatTie) {
  int moved = 0;
  // With one tap, the windows on equal bases tie.
  const auto last_of_the_ties = [&](const Call& call, Index members) {
    run_reference(call, members);
    for (Index member = 0; member < members; ++member) {
      const auto args = std::get<MotifScan>(at_member(call, member));
      std::int32_t& where = *args.where.data();
      for (std::int32_t p = where + 1; p < args.shape.positions; ++p) {
        if (args.bases.data()[p] != args.bases.data()[where]) continue;
        where = p;
        ++moved;
      }
    }
  };
  EXPECT_EQ(cases::check_case(make_case(MotifScan{{1, 30, 1}}), last_of_the_ties), "");
  EXPECT_GT(moved, 0);
}

TEST(Checker, CatchesAnErrorOfOneInAThousandInEveryKernel) {
  std::set<std::string_view> planted;
  std::set<std::string_view> caught;
  for (const Case& test : cases::all_cases()) {
    const auto floats = std::ranges::find_if(test.operands, [](const cases::OperandCase& operand) {
      return operand.judge && operand.type == cases::element_type<float>();
    });
    if (floats == test.operands.end() || caught.contains(name(test.call))) continue;
    planted.insert(name(test.call));
    const std::string found = cases::check_case(test, [&](const cases::Launch& launch) {
      run_reference(launch.call, launch.members);
      auto* values = static_cast<float*>(launch.operands[floats - test.operands.begin()].address);
      for (Index i = 0; i < floats->count; ++i) values[i] *= 1.001F;
    });
    if (found.find("expected") != std::string::npos) caught.insert(name(test.call));
  }
  EXPECT_EQ(caught, planted);
}

TEST(Checker, ReportsAnExceptionAsAFailureOfEachCase) {
  const cases::KernelReport report =
      cases::check_kernel("advance", [](const Call&, Index) { throw Error("no device"); });
  EXPECT_THAT(report.failures, ::testing::ElementsAre("advance (with-loss): no device",
                                                      "advance (no-loss): no device"));
}

TEST(Checker, RefusesAKernelThatDoesNotExist) {
  EXPECT_THROW(cases::check_kernel("convolve", run_reference), Error);
}

TEST(Checker, ServesABackEndWithMemoryOfItsOwn) {
  const auto device = [](const cases::Launch& launch) {
    Values copies;
    for (const std::span<std::byte> block : launch.blocks) {
      copies.emplace_back(block.begin(), block.end());
    }
    std::vector<std::byte*> starts;
    for (cases::Bytes& copy : copies) starts.push_back(copy.data());
    run_reference(launch.moved_to(starts), launch.members);
    for (std::size_t i = 0; i < copies.size(); ++i) {
      std::ranges::copy(copies[i], launch.blocks[i].begin());
    }
  };
  for (const char* kernel : {"gather_bases", "advance", "mean_positions"}) {
    EXPECT_THAT(cases::check_kernel(kernel, device).failures, ::testing::IsEmpty());
  }
}

}  // namespace
}  // namespace covey::kernels

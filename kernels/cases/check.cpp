// The list of cases, and the checks that each one goes through.
#include "kernels/cases/check.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <cmath>

#include "kernels/cases/families.h"
#include "kernels/cases/judge.h"

namespace covey::kernels::cases {
namespace {

constexpr Index kMembers = 3;
constexpr Index kDiverged = 1;  // In the middle, so that it has a neighbour on each side.

void require_no(const std::string& fault, const std::string& context) {
  if (!fault.empty()) throw Error(context + ": " + fault);
}

/// The members' operands after the call.
std::vector<Values> run(const Case& test, std::span<const Values> members, Placement placement,
                        const Runner& runner) {
  const PackMemory memory(test, members, placement);
  runner(memory.launch());
  require_no(memory.damage(), fmt::format("in a pack of {}", members.size()));
  std::vector<Values> results;
  results.reserve(members.size());
  for (Index member = 0; member < std::ssize(members); ++member) {
    results.push_back(memory.values(member));
  }
  return results;
}

/// The judges would miss a poisoned element where the contract asks for NaN.
std::string unwritten(const OperandCase& operand, const Bytes& before, const Bytes& after) {
  if (operand.fill) return "";
  const Index size = operand.type.size;
  for (Index i = 0; i < operand.count; ++i) {
    if (std::memcmp(&before[i * size], &after[i * size], size) == 0) {
      return fmt::format("element {} was not written", i);
    }
  }
  return "";
}

void judge_member(const Case& test, Index member, const Values& before, const Values& after,
                  Factors factors) {
  const Evidence evidence(test, before, factors);
  for (std::size_t i = 0; i < test.operands.size(); ++i) {
    const OperandCase& operand = test.operands[i];
    if (!operand.judge || operand.count == 0) continue;
    const std::string context = fmt::format("{} of member {}", operand.name, member);
    require_no(unwritten(operand, before[i], after[i]), context);
    require_no(operand.judge(evidence, i, numbers(after[i], operand.type.encoding)), context);
  }
}

void require_same_bits(const Case& test, Index member, const Values& a, const Values& b,
                       std::string_view when) {
  for (std::size_t i = 0; i < test.operands.size(); ++i) {
    if (a[i].empty() || std::memcmp(a[i].data(), b[i].data(), a[i].size()) == 0) continue;
    const Index byte = std::ranges::mismatch(a[i], b[i]).in1 - a[i].begin();
    throw Error(fmt::format("{} of member {}: element {} changes {}", test.operands[i].name, member,
                            byte / test.operands[i].type.size, when));
  }
}

void diverge(const Case& test, Values& values) {
  for (std::size_t i = 0; i < test.operands.size(); ++i) {
    const OperandCase& operand = test.operands[i];
    if (operand.type.encoding != Encoding::float32 || operand.shared || !operand.may_diverge) {
      continue;
    }
    std::fill_n(reinterpret_cast<float*>(values[i].data()), operand.count, NAN);
  }
}

/// Throws at the first fault.
void examine(const Case& test, const Runner& runner, Factors factors) {
  std::vector<Values> members;
  members.reserve(kMembers);
  for (Index member = 0; member < kMembers; ++member) members.push_back(draw(test, member));

  const std::vector<Values> packed = run(test, members, Placement::skewed, runner);
  for (Index member = 0; member < kMembers; ++member) {
    judge_member(test, member, members[member], packed[member], factors);
  }
  for (Index member = 0; member < kMembers; ++member) {
    const std::vector<Values> alone = run(test, {&members[member], 1}, Placement::aligned, runner);
    require_same_bits(test, member, packed[member], alone[0], "when it runs alone");
  }

  diverge(test, members[kDiverged]);
  const std::vector<Values> beside = run(test, members, Placement::skewed, runner);
  for (const Index member : {kDiverged - 1, kDiverged + 1}) {
    require_same_bits(test, member, packed[member], beside[member], "beside a member of NaN");
  }
}

void add_result(KernelReport& report, const Case& test, const Runner& runner, Factors factors) {
  report.kernel = name(test.call);
  ++report.cases;
  std::string failure = check_case(test, runner, factors);
  if (!failure.empty()) report.failures.push_back(std::move(failure));
}

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> list;
  for (const auto add :
       {add_batch_cases, add_conv_cases, add_cursor_cases, add_dense_cases, add_detection_cases,
        add_dropout_cases, add_elementwise_cases, add_image_input_cases, add_layout_cases,
        add_loss_cases, add_norm_cases, add_optimizer_cases, add_pool_cases, add_scan_cases,
        add_sequence_cases, add_window_pool_cases}) {
    add(list);
  }
  return list;
}

std::string check_case(const Case& test, const Runner& runner, Factors factors) {
  try {
    examine(test, runner, factors);
  } catch (const std::exception& fault) {
    return fmt::format("{} ({}): {}", name(test.call), test.sizes, fault.what());
  }
  return "";
}

KernelReport check_kernel(std::string_view kernel, const Runner& runner, Factors factors) {
  KernelReport report;
  for (const Case& test : all_cases()) {
    if (name(test.call) == kernel) add_result(report, test, runner, factors);
  }
  if (report.cases == 0) throw Error(fmt::format("there is no kernel named \"{}\"", kernel));
  return report;
}

std::vector<KernelReport> check_all(const Runner& runner) {
  std::vector<KernelReport> reports(std::variant_size_v<Call>);
  for (const Case& test : all_cases()) {
    add_result(reports[test.call.index()], test, runner, Factors::fp32);
  }
  return reports;
}

}  // namespace covey::kernels::cases

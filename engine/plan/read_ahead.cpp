// Reading ahead of a member's steps.
#include "engine/plan/read_ahead.h"

#include <algorithm>
#include <chrono>

#include "io/pages.h"
#include "kernels/cpu/cpu.h"

namespace covey::engine {
namespace {

/// Enough requests in flight for a disk or a network, in a few megabytes.
constexpr Index kRowsAhead = 1024;
constexpr Index kSamplesAhead = 16 << 20;

}  // namespace

ReadAhead::ReadAhead(const Plan& plan, const std::vector<Table>& tables) {
  for (const Operation& operation : plan.operations) {
    const auto table = [&](std::size_t operand) -> const Table& {
      return tables.at(operation.operands[operand]->offset);
    };
    if (const auto* draw = std::get_if<kernels::BatchRows>(&operation.call)) {
      order_ = draw->order;
      list_ = table(1).data.get();
    }
    const auto* gather = std::get_if<kernels::GatherImages>(&operation.call);
    if (gather == nullptr || list_ == nullptr || table(2).paging == Paging::none) continue;
    const auto* bytes = static_cast<const std::byte*>(table(2).data.get());
    if (std::ranges::count(sources_, bytes, &Source::bytes) > 0) continue;
    sources_.push_back(
        {gather->window, static_cast<const kernels::ImageRange*>(table(1).data.get()), bytes});
    if (table(2).paging != Paging::on_demand) continue;
    const Index samples = gather->window.lines * gather->window.positions * gather->channels;
    steps_ahead_ = std::max<Index>(std::min(kRowsAhead, kSamplesAhead / samples) / order_.batch, 2);
  }
}

void ReadAhead::begin(const kernels::Cursor& cursor) const {
  for (Index step = 0; step < steps_ahead_; ++step)
    std::ranges::for_each(windows_of(cursor, step), io::request_pages);
}

double ReadAhead::await(const kernels::Cursor& cursor) const {
  if (sources_.empty()) return 0;
  const std::vector<Bytes> later =
      steps_ahead_ > 0 ? windows_of(cursor, steps_ahead_) : std::vector<Bytes>();
  const std::vector<Bytes> own = windows_of(cursor, 0);
  const std::int64_t faults_before = io::page_faults();
  const auto start = std::chrono::steady_clock::now();
  std::ranges::for_each(later, io::request_pages);
  std::ranges::for_each(own, io::await_pages);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  // Rows that were all in memory kept nothing waiting: the step would have had to read them anyway.
  return later.empty() && io::page_faults() == faults_before ? 0 : taken.count();
}

/// Of a large image, only the lines that the step will show.
std::vector<ReadAhead::Bytes> ReadAhead::windows_of(kernels::Cursor cursor,
                                                    Index steps_later) const {
  cursor.step += steps_later;
  std::vector<std::int32_t> rows(order_.batch);
  kernels::cpu::run(kernels::BatchRows{.order = order_,
                                       .cursor = {&cursor},
                                       .list = {const_cast<void*>(list_)},
                                       .rows = {rows.data()}});
  std::vector<Bytes> windows;
  windows.reserve(sources_.size() * rows.size());
  for (const auto& [window, ranges, bytes] : sources_) {
    for (Index i = 0; i < order_.batch; ++i) {
      const kernels::ImageRange& image = ranges[rows[i]];
      Index first = 0;
      Index last = image.lines - 1;
      if (image.lines > window.lines) {
        const kernels::Placement at = window.place(cursor, i, image);
        const Index other_end =
            at.line + (at.line_by_line + at.line_by_position) * (window.lines - 1);
        first = std::clamp<Index>(std::min<Index>(at.line, other_end), 0, last);
        last = std::clamp<Index>(std::max<Index>(at.line, other_end), 0, last);
      }
      const Index line_bytes = image.bytes() / image.lines;
      windows.emplace_back(bytes + image.start + first * line_bytes,
                           (last + 1 - first) * line_bytes);
    }
  }
  return windows;
}

}  // namespace covey::engine

// Tells a table of peaks from one of sequences, and decides what its columns hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "io/sequences.h"
#include "io/sheet.h"

namespace covey::io {

/// Columns count from 0.
struct PeakColumns {
  std::size_t chromosome = 0;
  std::size_t start = 1;
  std::size_t end = 2;
  std::optional<std::size_t> name{};
  std::optional<std::size_t> strand{};
  std::optional<std::size_t> summit{};
  std::optional<std::size_t> target{};
  bool summit_is_offset = true;  ///< From the start; or else it is a position like the start.
  std::int64_t first_base = 0;   ///< The number of a chromosome's first base: 0, or 1.
};

/// Whether the line, or the first cell of it, is a genome browser's `track` or `browser` line.
bool is_browser_line(std::string_view line);

/// Passes over such lines at the top, which would blur a table's delimiter and its header.
void skip_browser_lines(LineReader& lines);

/// A whole number of bases, also grouped, or as R (1e+05) and pandas (100.0) write one.
std::optional<std::int64_t> parse_coordinate(std::string_view cell);

/// These two give nothing unless the table has intervals, and no sequences beside them.
std::optional<TableHeader> find_peak_header(const TableReader& table,
                                            const SequenceOptions& options);
std::optional<PeakColumns> find_peak_columns(const Sheet& sheet, const SequenceOptions& options);

/// Whether the table has peaks on chromosomes named "chr...", and so is no table of numbers.
bool surely_holds_peaks(const TableReader& table);

}  // namespace covey::io

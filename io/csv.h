// Builds the text of a CSV file.
#pragma once

#include <covey/value.h>

#include <span>
#include <string>

namespace covey::io {

/// Appends one line. An empty value or a NaN is an empty cell, a number takes its shortest exact
/// form, and text is quoted where it must be. Text that a spreadsheet would run as a formula gets
/// an apostrophe before it.
void append_csv_row(std::string& csv, std::span<const Value> cells);

}  // namespace covey::io

// Finds the header and the columns of a table of numbers, a list of images or a table of boxes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "io/sheet.h"

namespace covey::io {

/// A Sheet's HeaderFinder. It goes by words over numbers or pictures, and by the usual names.
TableHeader find_plain_header(const TableReader& table);

/// The first column in which most cells are the names of pictures.
std::optional<std::size_t> picture_column(const Sheet& sheet);

/// Whether the header says that the column names or numbers the rows.
bool is_named_as_id(const Sheet& sheet, std::size_t column);

/// The column that data.target_column gives, or else the one with a target's usual name among the
/// `candidates`.
std::optional<std::size_t> named_target(const Sheet& sheet, const std::string& setting,
                                        std::span<const std::size_t> candidates);

[[noreturn]] void refuse_unclear_target(const Sheet& sheet, std::span<const std::size_t> columns);

}  // namespace covey::io

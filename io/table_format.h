// What the user may say about a table, where its text alone leaves room for doubt.
#pragma once

#include <cstdint>
#include <optional>

namespace covey::io {

enum class DecimalMark : std::uint8_t { unknown, point, comma };

struct TableFormat {
  std::optional<bool> has_header{};            ///< data.header
  DecimalMark decimal = DecimalMark::unknown;  ///< data.decimal
};

}  // namespace covey::io

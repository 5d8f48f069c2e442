// Repeating, summing, joining, slicing and transposing. Each pair is one another's gradient.
#pragma once

#include "kernels/view.h"

namespace covey::kernels {

/// Every row of y is x.
struct Broadcast {
  static constexpr const char* name = "broadcast";

  Index rows = 0;
  Index columns = 0;
  In<float> x{};   ///< [columns]
  Out<float> y{};  ///< [rows, columns]

  auto operands() { return std::tie(x, y); }
  Index flops() const { return rows * columns; }
  bool operator==(const Broadcast&) const = default;
};

/// y is the sum of the rows of x.
struct SumRows {
  static constexpr const char* name = "sum_rows";

  Index rows = 0;
  Index columns = 0;
  In<float> x{};   ///< [rows, columns]
  Out<float> y{};  ///< [columns]

  auto operands() { return std::tie(x, y); }
  Index flops() const { return rows * columns; }
  bool operator==(const SumRows&) const = default;
};

/// Each row of y is a row of a, then a row of b.
struct Join {
  static constexpr const char* name = "join";

  Index rows = 0;
  Index a_columns = 0;
  Index b_columns = 0;
  In<float> a{};
  In<float> b{};
  Out<float> y{};  ///< [rows, a_columns + b_columns]

  auto operands() { return std::tie(a, b, y); }
  Index flops() const { return rows * (a_columns + b_columns); }
  bool operator==(const Join&) const = default;
};

/// y is `width` columns of x, from `begin`.
struct Slice {
  static constexpr const char* name = "slice";

  Index rows = 0;
  Index columns = 0;
  Index begin = 0;
  Index width = 0;
  In<float> x{};   ///< [rows, columns]
  Out<float> y{};  ///< [rows, width]

  auto operands() { return std::tie(x, y); }
  Index flops() const { return rows * width; }
  bool operator==(const Slice&) const = default;
};

/// Swaps two neighbouring axes. Its gradient swaps them back.
struct Transpose {
  static constexpr const char* name = "transpose";

  Index outer = 0;
  Index first = 0;
  Index second = 0;
  Index inner = 0;
  In<float> x{};   ///< [outer, first, second, inner]
  Out<float> y{};  ///< [outer, second, first, inner]

  auto operands() { return std::tie(x, y); }
  Index flops() const { return outer * first * second * inner; }
  bool operator==(const Transpose&) const = default;
};

}  // namespace covey::kernels

// What the cases put in their inputs.
#pragma once

#include "kernels/cases/case.h"

namespace covey::kernels::cases {

/// Choices that the cases of several families have in common.
struct Variant {
  bool ragged = false;        ///< Rows have lengths of their own.
  bool bias = true;           ///< The optional bias, or its gradient, is present.
  bool shared_input = false;  ///< All members read the same data.
  /// Inputs are small whole numbers. Their sums are exact in any order, so one wrong term shows
  /// even in a sum so long that a bound on its rounding would hide it. They also tie often.
  bool whole = false;
  bool special = false;   ///< Some inputs are NaN or infinite.
  bool residual = false;  ///< The optional residual is present, with its gradient.
  bool slope = false;     ///< The optional slope of a leaky ReLU is present.
  bool normal = true;     ///< GatherImages has its optional gains and offsets.
  bool where = true;      ///< MaxPool has its optional winners.
  bool distant = false;   ///< What is normalised has a mean a thousand times its deviation.

  /// The choices that differ from the default, each after a space.
  std::string words() const;

  /// Between -1 and 1, or from -3 to 3 if whole.
  Fill<float> numbers() const;

  /// The input, shared if this variant shares its data.
  OperandCase data(OperandCase operand) const;
};

Fill<float> between(double low, double high);

/// From `low` to `high`, both included.
Fill<std::int32_t> integers(Index low, Index high);

/// The operand `slope`, from 1/8 to 1/2 by the member. It is a power of two, so it rounds nothing.
OperandCase leak_slope();

/// One base in ten is N.
Fill<std::uint8_t> random_bases();

/// Steps from 0 to past 2^32, and keys that use all 64 bits.
Fill<Cursor> random_cursor();

/// The length of each row. Other operands depend on it, so it is a function and not a draw.
struct Lengths {
  Index longest = 1;
  bool ragged = false;

  /// From 1 to `longest`. Among ragged rows, both ends occur in any pack.
  std::int32_t of(Index member, Index row) const;

  OperandCase operand(Index rows) const;
};

/// A tensor [rows, lines, positions, channels] with the optional lengths of its rows.
struct RaggedRows {
  Index rows = 0;
  Index positions = 0;
  Index channels = 0;
  Extent extent{};
  Variant variant{};
  Index lines = 1;

  Index count() const { return rows * lines * positions * channels; }

  /// Holds NaN past each row's extent, where no kernel may look.
  OperandCase values(const char* name) const;

  /// Absent unless the variant is ragged.
  OperandCase lengths() const;

  /// The variant's words, and the extent's if it is not the default.
  std::string words() const;
};

}  // namespace covey::kernels::cases

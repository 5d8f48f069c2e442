// Widens the 16-bit floats that files hold.
#pragma once

#include <bit>
#include <cstdint>

namespace covey::io {

/// IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
inline float from_float16(std::uint16_t bits) {
  const std::uint32_t exponent = (bits >> 10) & 0x1FU;
  const std::uint32_t fraction = bits & 0x3FFU;
  const std::uint32_t rebased = exponent == 0x1F ? 0xFF : exponent + (127 - 15);
  const float size = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                   : std::bit_cast<float>(rebased << 23 | fraction << 13);
  return (bits & 0x8000U) != 0 ? -size : size;
}

/// The upper half of a float.
inline float from_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

}  // namespace covey::io

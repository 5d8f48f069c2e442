// Turns letters into base codes.
#include "io/bases.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "io/text.h"

namespace covey::io {
namespace {

// A letter's entry is its code, with flags above it so that one pass also checks and counts.
constexpr unsigned kCodeMask = 0x07;
constexpr unsigned kIsT = 0x08;
constexpr unsigned kIsU = 0x10;
constexpr unsigned kIsAmbiguous = 0x20;
constexpr unsigned kIsNoBase = 0x40;

constexpr std::array<std::uint8_t, 256> kEntries = [] {
  std::array<std::uint8_t, 256> entries{};
  entries.fill(kIsNoBase);
  const auto set = [&entries](std::string_view letters, unsigned entry) {
    for (const char letter : letters) {
      entries[static_cast<unsigned char>(letter)] = static_cast<std::uint8_t>(entry);
    }
  };
  set("Aa", 0);
  set("Cc", 1);
  set("Gg", 2);
  set("Tt", 3 | kIsT);
  set("Uu", 3 | kIsU);
  set("Nn", kUnknownBase);
  set("RYSWKMBDHVryswkmbdhv", kUnknownBase | kIsAmbiguous);
  return entries;
}();

unsigned entry_of(char letter) { return kEntries[static_cast<unsigned char>(letter)]; }

bool is_no_base(char letter) { return (entry_of(letter) & kIsNoBase) != 0; }

std::string_view advice_for(char letter, std::string_view letters) {
  if (letters.starts_with("chr") && letters.find(':') != std::string_view::npos)
    return "if these are coordinates, write them as BED and set data.genome";
  if (letter == '-' || letter == '.') return "if this is an alignment, remove its gaps";
  if (!std::ranges::all_of(letters, [](char other) { return is_letter(other) || other == '*'; })) {
    return "expected A, C, G, T, U, N or an IUPAC code";
  }
  if (letter == 'X' || letter == 'x') return "is this a protein file? If not, mask bases with N";
  return "is this a protein file?";
}

}  // namespace

std::optional<std::size_t> append_bases(Sequences& sequences, std::string_view letters) {
  const std::size_t start = sequences.bases.size();
  sequences.bases.resize(start + letters.size());
  std::uint8_t* code = sequences.bases.data() + start;
  unsigned flags = 0;
  std::int64_t t_sum = 0;
  std::int64_t u_sum = 0;
  for (const char letter : letters) {
    const unsigned entry = entry_of(letter);
    *code++ = static_cast<std::uint8_t>(entry & kCodeMask);
    flags |= entry;
    t_sum += entry & kIsT;
    u_sum += entry & kIsU;
  }
  if ((flags & kIsNoBase) != 0) {
    sequences.bases.resize(start);
    return std::ranges::find_if(letters, is_no_base) - letters.begin();
  }
  sequences.t_count += t_sum / kIsT;
  sequences.u_count += u_sum / kIsU;
  return std::nullopt;
}

void end_row(Sequences& sequences) {
  sequences.starts.push_back(static_cast<std::int64_t>(sequences.bases.size()));
}

std::string not_a_base(std::string_view letters, std::size_t position, std::string_view context) {
  const std::string_view rest = letters.substr(position);
  const std::string_view letter = rest.substr(0, std::max<std::size_t>(1, character_size(rest)));
  return fmt::format("'{}' is not a base ({}); {}", printable(letter), context,
                     advice_for(rest[0], letters));
}

bool resembles_sequence(std::string_view text) {
  const auto plain = std::ranges::count_if(
      text, [](char letter) { return (entry_of(letter) & (kIsAmbiguous | kIsNoBase)) == 0; });
  return 3 * plain > 2 * std::ssize(text);
}

}  // namespace covey::io

// Reads DNA and RNA from FASTA, DeepBind's .seq files, delimited tables, and peaks in a genome.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table_format.h"

namespace covey::io {

struct Services;

/// Bases are coded A = 0, C = 1, G = 2, T or U = 3, and N or another ambiguous base = 4.
inline constexpr std::uint8_t kUnknownBase = 4;

struct Sequences {
  std::vector<std::uint8_t> bases;      ///< All rows, end to end.
  std::vector<std::int64_t> starts{0};  ///< Row i is bases[starts[i]] up to bases[starts[i + 1]].
  std::vector<std::string> names;       ///< One for each row, or none.
  std::vector<float> targets;           ///< One finite number for each row, or none.
  std::int64_t t_count = 0;             ///< How often the letter was T ...
  std::int64_t u_count = 0;             ///< ... and how often U, which tells RNA from DNA.
  std::string layout;  ///< How a file was read, for the user: `FASTA`, or which columns were taken.

  std::int64_t rows() const { return static_cast<std::int64_t>(starts.size()) - 1; }
};

struct SequenceOptions {
  /// A table's columns, by header name or by number from 1. Empty ones are worked out. A target
  /// column of "none" says that the table has no targets.
  std::string sequence_column{};
  std::string target_column{};
  bool read_targets = true;      ///< Prediction needs none, and is not stopped by bad ones.
  std::string positive_label{};  ///< The label that is read as 1, while all others are read as 0.
  TableFormat format{};

  std::filesystem::path genome{};  ///< The FASTA file that peaks lie in.
  std::int64_t peak_width = 101;   ///< Of the window around a summit; 0 takes a peak whole.
  bool skip_unreadable = false;    ///< Whether peaks outside the genome are left out.
};

/// Reads a whole file, which has at least one row. Every row has at least one base.
Sequences read_sequences(const std::filesystem::path& file, const SequenceOptions& options = {});

/// The same for each file, with one reading of the genome for all.
std::vector<Sequences> read_sequence_files(std::span<const std::filesystem::path> files,
                                           const SequenceOptions& options,
                                           const Services& services);

/// Adds one row of letters. `place` names it in an error, such as "sequence 3".
void append_sequence(Sequences& sequences, std::string_view letters, std::string_view place);

}  // namespace covey::io

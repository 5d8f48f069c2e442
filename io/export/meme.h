// Writes motifs in MEME's minimal format.
#pragma once

#include <covey/motifs.h>

#include <filesystem>
#include <span>
#include <string>

namespace covey::io {

struct MemeAlphabet {
  std::string letters = "ACGT";  ///< Or "ACGU".
  bool both_strands = true;
};

/// Replaces the file atomically. Throws InputError if there is no motif, or a matrix is not
/// [width, 4].
void write_meme(const std::filesystem::path& file, std::span<const Motif> motifs,
                const MemeAlphabet& alphabet);

}  // namespace covey::io

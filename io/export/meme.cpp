// MEME's minimal format. A motif's alternate name is its consensus, and readers ignore the
// importance that follows it.
#include "io/export/meme.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/atomic_file.h"

namespace covey::io {
namespace {

std::string as_meme_word(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter <= ' '; }, '_');
  return text.empty() ? "_" : text;
}

/// covey has no E-value, and 0 is what readers take for none.
std::string meme_entry(const Motif& motif) {
  const auto& [shape, values] = motif.probabilities;
  std::string text = fmt::format(
      "\nMOTIF {} {} importance= {:.4g}\n"
      "letter-probability matrix: alength= 4 w= {} nsites= {} E= 0\n",
      as_meme_word(motif.name), as_meme_word(motif.consensus), motif.importance, shape.front(),
      motif.sites);
  for (std::size_t i = 0; i < values.size(); ++i)
    text += fmt::format("{:.6f}{}", values[i], i % 4 == 3 ? '\n' : ' ');
  return text;
}

}  // namespace

void write_meme(const std::filesystem::path& file, std::span<const Motif> motifs,
                const MemeAlphabet& alphabet) {
  if (motifs.empty()) throw InputError(file.string() + ": there are no motifs to write");
  std::string text = fmt::format("MEME version 4\n\nALPHABET= {}\n\n", alphabet.letters);
  // MEME's RNA has no complement, and so no strands.
  if (alphabet.letters == "ACGT")
    text += alphabet.both_strands ? "strands: + -\n\n" : "strands: +\n\n";
  text += fmt::format("Background letter frequencies\nA 0.25 C 0.25 G 0.25 {} 0.25\n",
                      alphabet.letters.back());
  for (const Motif& motif : motifs) {
    const auto& [shape, values] = motif.probabilities;
    if (values.empty() || values.size() % 4 != 0 || shape != Shape{std::ssize(values) / 4, 4}) {
      throw InputError(fmt::format("{}: motif {} has {} values in the shape {}, not [width, 4]",
                                   file.string(), motif.name, values.size(),
                                   covey::to_string(shape)));
    }
    text += meme_entry(motif);
  }
  write_file(file, text);
}

}  // namespace covey::io

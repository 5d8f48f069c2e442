// What a model of sequences has learned: its motifs, and what each base does to a score.
#pragma once

#include <covey/context.h>
#include <covey/dataset.h>
#include <covey/predictor.h>
#include <covey/shape.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace covey {

struct Motif {
  std::string name{};  ///< Of its filter: "filter3", or in an ensemble "t007.refit.s2.filter3".
  /// What the score loses at its sites without the filter and its near-duplicates, as a mean over
  /// all the sequences. It is negative for a motif that lowers the score.
  double importance = 0;
  std::int64_t sites = 0;   ///< The sequences that it is built from.
  Array probabilities{};    ///< [width, 4], in the order of Predictor::alphabet().
  std::string consensus{};  ///< An IUPAC letter for each position.
};

/// The motifs of the sequences that activate each filter that reads the bases, the most important
/// first, whatever its sign. Dead filters give none, so there may be none at all. With no `data`,
/// it reads the training data that the model's spec names. Throws InputError for a model that has
/// no such filters.
std::vector<Motif> find_motifs(const Predictor& predictor, const Dataset& data,
                               const Context& context = {});

/// In MEME's minimal format, with the alphabet and the strands of the model that they are from.
void write_meme(const std::filesystem::path& file, const std::vector<Motif>& motifs,
                const Predictor& predictor);

struct MutationMap {
  std::string sequence{};  ///< In the letters of Predictor::alphabet(), and N.
  /// [length, 4, outputs]: the prediction with that base at that position, less the sequence's own.
  Array changes{};
};

/// Predicts every substitution in every sequence, and passes on each sequence's map in turn.
void map_mutations(const Predictor& predictor, const Dataset& data,
                   const std::function<void(std::int64_t row, const MutationMap& map)>& on_map,
                   const Context& context = {});

}  // namespace covey

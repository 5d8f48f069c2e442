// Mutation maps. Mutants are written out and predicted like any other sequences, a lot at a time.
#include <covey/motifs.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>

#include "engine/ops/ops.h"
#include "engine/predict/predictor.h"

namespace covey {
namespace engine {
namespace {

using kernels::kBases;

constexpr Index kMutantBasesInLot = 1 << 22;
constexpr Index kMutantsInLot = 1 << 16;

class MutationMapper {
 public:
  using OnMap = std::function<void(std::int64_t row, const MutationMap& map)>;

  /// Predicts the sequences themselves, so that any refusal comes before the first map.
  MutationMapper(const Predictor& predictor, const Dataset& data, Runtime& runtime, OnMap on_map)
      : predictor_(Predictor::Data::of(predictor)),
        scorer_(runtime, predictor_.model, predictor_.spec, predictor_.checkpoint.task),
        letters_(predictor.alphabet() + 'N'),
        on_map_(std::move(on_map)),
        originals_(predict(data)),
        rows_(std::get<SequenceRows>(data.data().inputs)),
        outputs_(scorer_.objective().outputs()) {}

  void run() {
    for (const kernels::BaseRange& range : rows_.ranges) total_ += cost_of(range.length);
    for (Index row = 0; row < std::ssize(rows_.ranges); ++row) add_mutants(row);
    finish_lot(std::ssize(rows_.ranges));
  }

 private:
  struct Place {
    Index row = 0;
    Index substitution = 0;  ///< In [length, 4].
  };

  /// The bases of all a sequence's mutants, but for the one more that each N has.
  static double cost_of(Index length) { return (kBases - 1.0) * length * length; }

  std::vector<float> predict(const Dataset& data) const {
    return blend(scorer_.predict(data, predictor_.networks()), predictor_.shares());
  }

  void add_mutants(Index row) {
    const std::span<const std::uint8_t> bases = rows_.row(row);
    const Index length = std::ssize(bases);
    MutationMap& map = open_.emplace_back();
    for (const std::uint8_t base : bases) map.sequence += letters_[base];
    map.changes = {{length, kBases, outputs_}, std::vector<float>(length * kBases * outputs_)};

    for (Index substitution = 0; substitution < length * kBases; ++substitution) {
      const Index position = substitution / kBases;
      const auto base = static_cast<std::uint8_t>(substitution % kBases);
      if (base == bases[position]) continue;
      if (std::ssize(lot_.bases) >= kMutantBasesInLot || std::ssize(places_) == kMutantsInLot)
        finish_lot(row);
      lot_.ranges.push_back({std::ssize(lot_.bases), length});
      lot_.bases.insert(lot_.bases.end(), bases.begin(), bases.end());
      lot_.bases[lot_.ranges.back().start + position] = base;
      places_.push_back({row, substitution});
    }
  }

  /// Predicts the lot, and passes on the maps of the rows before `unfinished`.
  void finish_lot(Index unfinished) {
    const double fraction = std::min(done_ / total_, 1.0);
    if (!scorer_.runtime().report(
            {"predict", fraction, static_cast<double>(first_open_), watch_.seconds()}))
      throw Interrupted("interrupted");
    done_ += static_cast<double>(lot_.bases.size());

    const auto mutants = std::make_shared<Dataset::Data>();
    mutants->inputs = std::exchange(lot_, {});
    const std::vector<float> scores = predict(Dataset(mutants));
    auto score = scores.begin();
    for (const auto [row, substitution] : std::exchange(places_, {})) {
      float* changes = &open_[row - first_open_].changes.values[substitution * outputs_];
      for (Index i = 0; i < outputs_; ++i) changes[i] = *score++ - originals_[row * outputs_ + i];
    }
    for (; first_open_ < unfinished; ++first_open_) {
      on_map_(first_open_, open_.front());
      open_.pop_front();
    }
  }

  const Predictor::Data& predictor_;
  Scorer scorer_;
  std::string letters_;
  OnMap on_map_;
  std::vector<float> originals_;
  const SequenceRows& rows_;
  Index outputs_;

  std::deque<MutationMap> open_;  ///< Of the rows from first_open_ on.
  Index first_open_ = 0;
  SequenceRows lot_;
  std::vector<Place> places_;  ///< Of each of the lot's mutants.
  double total_ = 0;
  double done_ = 0;
  Stopwatch watch_;
};

}  // namespace
}  // namespace engine

void map_mutations(const Predictor& predictor, const Dataset& data,
                   const std::function<void(std::int64_t row, const MutationMap& map)>& on_map,
                   const Context& context) {
  engine::require(!predictor.alphabet().empty(),
                  "model {} takes no sequences, and so has no mutation maps",
                  Predictor::Data::of(predictor).model.name);
  engine::Runtime runtime(context);
  runtime.announce_device();
  engine::MutationMapper(predictor, data, runtime, on_map).run();
}

}  // namespace covey

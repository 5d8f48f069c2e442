// Motifs and mutation maps, from networks whose weights are written by hand or briefly trained.
#include <algorithm>
#include <array>
#include <future>
#include <utility>

#include "engine/export/motif_matrix.h"
#include "engine/predict/predictor.h"
#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using testing::refusal;
using ::testing::StartsWith;

struct WordFilter {
  std::string word;  ///< Of 8 letters, where N weighs nothing. It scores 1 on a full match.
  float output = 1;  ///< The weight of that in the score.
};

Weights word_weights(const std::vector<WordFilter>& filters) {
  const Index count = std::ssize(filters);
  Weights weights{{"motifs.weight", {{count, 4, 8}}},
                  {"motifs.bias", {{count}}},
                  {"output.weight", {{1, count}}},
                  {"output.bias", {{1}, {0}}}};
  for (const auto& [word, output] : filters) {
    for (const char base : {'A', 'C', 'G', 'T'}) {
      for (const char letter : word)
        weights["motifs.weight"].values.push_back(letter == base ? 1 : 0);
    }
    weights["motifs.bias"].values.push_back(static_cast<float>(std::ranges::count(word, 'N') - 7));
    weights["output.weight"].values.push_back(output);
  }
  return weights;
}

/// DeepBind, with a member for each list of filters.
Predictor word_finder(const std::vector<std::vector<WordFilter>>& members, Spec spec = {}) {
  io::Checkpoint checkpoint{.task = {{"objective", "classify"}}};
  for (const auto& filters : members) {
    checkpoint.members.push_back(
        {.id = "m" + std::to_string(checkpoint.members.size()), .tensors = word_weights(filters)});
  }
  spec.set("model.motifs", members.front().size()).set("model.motif_length", 8);
  return Predictor(make_predictor(models::deepbind(), std::move(checkpoint), spec));
}

/// Of 200 sequences, 100 hold TGACCGGA, half of them on the other strand, and 50 hold CATTAG.
Dataset planted_words() {
  kernels::RandomStream random(3);
  std::vector<std::string> sequences(200);
  const std::array<std::string, 4> words{"TGACCGGA", "TCCGGTCA", "CATTAG", ""};
  for (std::size_t i = 0; i < sequences.size(); ++i)
    sequences[i] = random_bases(random, 3 + i % 5) + words[i % 4] + random_bases(random, 6);
  return Dataset::from_sequences(sequences);
}

TEST(Motifs, ComeTrimmedAndByImportanceWithoutDeadOrIgnoredFilters) {
  const std::vector<Motif> motifs = find_motifs(
      word_finder({{{"NCATTAGN", 1}, {"NNNNNNNN", 9}, {"TGACCGGA", 3}, {"GACCNNNN", 0}}}),
      planted_words());
  ASSERT_THAT(motifs, ElementsAre(Field(&Motif::name, "filter2"), Field(&Motif::name, "filter0")));
  EXPECT_EQ(motifs[0].consensus, "TGACCGGA");
  EXPECT_EQ(motifs[0].sites, 100);
  EXPECT_NEAR(motifs[0].importance, 3 * 100 / 200.0, 0.02);
  EXPECT_FLOAT_EQ(motifs[0].probabilities.values[3], 100.25F / 101);
  EXPECT_EQ(motifs[1].consensus, "CATTAG");
  EXPECT_EQ(motifs[1].probabilities.shape, (Shape{6, 4}));
  EXPECT_NEAR(motifs[1].importance, 50 / 200.0, 0.03);
}

TEST(Motifs, OneStrandHasOnlyItsOwnSitesAndMayLowerTheScore) {
  const Predictor rna =
      word_finder({{{"NCATTAGN", 1}, {"TGACCGGA", -4}}}, Spec().set("data.alphabet", "rna"));
  const std::vector<Motif> motifs = find_motifs(rna, planted_words());
  EXPECT_EQ(motifs.at(0).consensus, "UGACCGGA");
  EXPECT_EQ(motifs.at(0).sites, 50);
  EXPECT_NEAR(motifs.at(0).importance, -1, 1e-6);

  const testing::ScratchFolder folder;
  write_meme(folder / "rna.meme", motifs, rna);
  EXPECT_THAT(testing::read_file(folder / "rna.meme"),
              StartsWith("MEME version 4\n\nALPHABET= ACGU\n\nBackground letter frequencies\n"
                         "A 0.25 C 0.25 G 0.25 U 0.25\n\nMOTIF filter1 UGACCGGA importance= -1\n"
                         "letter-probability matrix: alength= 4 w= 8 nsites= 50 E= 0\n"
                         "0.004902 0.004902 0.004902 0.985294\n"));
  EXPECT_THAT(refusal([&] { write_meme(folder / "bad.meme", {Motif{}}, rna); }),
              HasSubstr("not [width, 4]"));
}

TEST(Motifs, AnEnsemblesCopiesOnEitherStrandAreOneMotif) {
  const std::vector<Motif> motifs = find_motifs(
      word_finder({{{"TGACCGGA", 2}, {"NCATTAGN", 1}}, {{"NNNNNNNN", 1}, {"TCCGGTCN", 4}}}),
      planted_words());
  ASSERT_THAT(motifs,
              ElementsAre(Field(&Motif::name, "m1.filter1"), Field(&Motif::name, "m0.filter1")));
  EXPECT_NEAR(motifs[0].importance, (2 + 4) / 2.0 * 100 / 200, 0.1);
}

TEST(Motifs, AStrayPositionFarFromTheRestIsTrimmed) {
  Array counts{{9, 4}, std::vector<float>(36, 25)};
  std::ranges::copy(std::vector<float>{60, 20, 10, 10}, counts.values.begin());
  std::ranges::copy(std::vector<float>{0, 0, 100, 0, 25, 25, 25, 25, 50, 0, 0, 50},
                    counts.values.begin() + 20);
  EXPECT_EQ(consensus_of(trimmed_probabilities(counts), "ACGT"), "GNW");
}

TEST(Motifs, APlantedOneIsFoundFirstByAnyModelThatConvolvesItsBases) {
  const Dataset data = Dataset::from_sequences(positives(200));
  const Spec quick = Spec::parse(R"(
    data.min_negatives = 400
    optimizer = { name = "adam", lr = 0.03 }
    train = { batch = 32, steps = 150 }
    sweep = { trials = 1, folds = 1, refits = 0 })");
  const Value::List layers{"conv(6, 11)", "batch_norm",      "relu",
                           "max_pool",    "global_max_pool", "dense"};
  for (const covey::Run& run :
       {train(models::sequential(), data, Spec(quick).set("model.layers", layers)),
        train(models::deepbind(), data,
              Spec(quick).set("model.motifs", 6).set("model.motif_length", 11))}) {
    const Motif first = find_motifs(run.best(), data).at(0);
    EXPECT_THAT(first.consensus, AnyOf(HasSubstr("GACCGG"), HasSubstr("CCGGTC")));
    EXPECT_GT(first.importance, 0);
  }
}

TEST(Motifs, AreRefusedWithoutFiltersOrSequences) {
  const Spec step = Spec::parse("train.steps = 1");
  const Predictor of_arrays = train(mlp(), linear_rows(20), step).best();
  EXPECT_THAT(refusal([&] { find_motifs(of_arrays, {}); }), HasSubstr("takes no sequences"));
  EXPECT_THAT(refusal([&] { map_mutations(of_arrays, linear_rows(2), {}); }),
              HasSubstr("takes no sequences"));
  const Predictor flat = train(models::sequential(), Dataset::from_sequences(positives(20)),
                               Spec(step).set("data.min_negatives", 1))
                             .best();
  EXPECT_THAT(refusal([&] { find_motifs(flat, planted_words()); }), HasSubstr("has no motifs"));
  const Predictor finder = word_finder({{{"TGACCGGA"}}});
  EXPECT_THAT(refusal([&] { find_motifs(finder, {}); }), HasSubstr("names no training data"));
  EXPECT_THAT(refusal([&] { find_motifs(finder, linear_rows(2)); }), HasSubstr("not from arrays"));
  EXPECT_TRUE(find_motifs(finder, Dataset::from_sequences({"A", "NNNN"})).empty());
}

std::vector<MutationMap> mutation_maps(const Predictor& predictor,
                                       const std::vector<std::string>& sequences) {
  std::vector<MutationMap> maps;
  map_mutations(predictor, Dataset::from_sequences(sequences),
                [&](std::int64_t row, const MutationMap& map) {
                  EXPECT_EQ(row, std::ssize(maps));
                  maps.push_back(map);
                });
  return maps;
}

void expect_map_equals_predictions(const Predictor& predictor, const MutationMap& map) {
  std::vector<std::string> mutants;
  for (std::size_t i = 0; i < 4 * map.sequence.size(); ++i)
    mutants.emplace_back(map.sequence)[i / 4] = "ACGT"[i % 4];
  const std::vector<float> own = predictor.predict(Dataset::from_sequences({map.sequence}));
  std::vector<float> changes = predictor.predict(Dataset::from_sequences(mutants));
  for (std::size_t i = 0; i < changes.size(); ++i) changes[i] -= own[i % own.size()];
  EXPECT_EQ(map.changes, (Array{{std::ssize(map.sequence), 4, std::ssize(own)}, changes}));
  EXPECT_LT(std::ranges::min(changes), std::ranges::max(changes));
}

TEST(MutationMaps, EqualPredictingEachMutant) {
  const std::vector<std::string> sequences{"ATGACCGGATT", "tgacNgga", "CATTAC"};
  const Predictor windowed =
      word_finder({{{"TGACCGGA", 2}}, {{"NCATTAGN", 1}}}, Spec().set("model.window", 9));
  const Predictor of_classes =
      train(models::sequential(), Dataset::from_sequences(positives(6), {0, 1, 2, 0, 1, 2}),
            Spec::parse("train.steps = 1\ndata.objective = \"classify\""))
          .best();
  ASSERT_EQ(of_classes.classes().size(), 3);
  for (const Predictor& predictor : {windowed, of_classes}) {
    const std::vector<MutationMap> maps = mutation_maps(predictor, sequences);
    EXPECT_EQ(maps.at(1).sequence, "TGACNGGA");
    for (const MutationMap& map : maps) expect_map_equals_predictions(predictor, map);
  }
}

TEST(MutationMaps, OfASequenceThatSpansLotsAreWholeAndCanBeStopped) {
  const Predictor finder = word_finder({{{"TGACCGGA"}}}, Spec().set("model.strands", 1));
  const std::vector<std::string> sequences{"TGACCGGA", std::string(1200, 'A') + "TGACCGGA"};
  const std::vector<float> changes = mutation_maps(finder, sequences).at(1).changes.values;
  EXPECT_EQ(std::count(changes.end() - 32, changes.end(), -1.0F), 24);
  EXPECT_EQ(std::ranges::count(changes, 0.0F), std::ssize(changes) - 24);
  const Context stop{.on_progress = [](const Progress&) { return false; }};
  EXPECT_THROW(map_mutations(finder, Dataset::from_sequences(sequences), {}, stop), Interrupted);
  EXPECT_THROW(find_motifs(finder, planted_words(), stop), Interrupted);
}

TEST(SharedPredictor, GivesEachOfSeveralThreadsWhatItGivesOne) {
  const Predictor predictor = word_finder({{{"TGACCGGA", 2}}, {{"NCATTAGN", 1}}});
  const Dataset data = planted_words();
  const auto work = [&] {
    std::vector<float> numbers = predictor.predict(data, {.threads = 2});
    numbers.push_back(static_cast<float>(predictor.evaluate(data).metrics.at("loss")));
    numbers.push_back(static_cast<float>(find_motifs(predictor, data).at(0).importance));
    numbers.push_back(mutation_maps(predictor, {"TGACCGGA"}).at(0).changes.values.front());
    return numbers;
  };
  std::vector<std::future<std::vector<float>>> threads(4);
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  const std::vector<float> alone = work();
  for (auto& thread : threads) EXPECT_EQ(thread.get(), alone);
  EXPECT_THAT(refusal([&] { predictor.weights(); }), HasSubstr("name one, such as m0"));
}

}  // namespace
}  // namespace covey::engine
